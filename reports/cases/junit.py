"""JUnit XML, with a suite for each target."""

from xml.etree import ElementTree

from redproof.reports.cases.results import Report, Verdict
from redproof.reports.cases.words import LABELS, explain

ELEMENTS = {
    Verdict.BROKEN: "failure",
    Verdict.NOW_KEPT: "failure",
    Verdict.NO_VERDICT: "error",
    Verdict.KNOWN_FAULT: "skipped",
    Verdict.BY_DESIGN: "skipped",
    Verdict.NOT_SUPPORTED: "skipped",
}
COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def to_junit(report: Report) -> bytes:
    root = ElementTree.Element("testsuites", name="redproof cases")
    for target in report.targets:
        suite = ElementTree.SubElement(root, "testsuite", name=target.name)
        for case in target.cases:
            module, _, name = case.id.partition("::")
            group = f"{target.name}.{module.removesuffix('.py').replace('/', '.')}"
            test = ElementTree.SubElement(
                suite, "testcase", classname=group, name=name, time=f"{case.seconds:.3f}"
            )
            if tag := ELEMENTS.get(case.verdict):
                outcome = ElementTree.SubElement(test, tag, message=LABELS[case.verdict])
                outcome.text = explain(case)
        if target.incomplete:
            test = ElementTree.SubElement(suite, "testcase", classname=target.name, name="the run")
            ElementTree.SubElement(test, "error", message=ascii(target.incomplete)[1:-1])
        suite.set("tests", str(len(suite)))
        for count, tag in COUNTS.items():
            suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))

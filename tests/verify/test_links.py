import json

import pytest

from redproof.runners.verify.inside.links import Site, main

GUIDE = """\ufeff# The `gate` & its *rules*\r
## Twice
## Twice
## 中文 标题
Underlined
---
## Named {#own}
<a name="old"></a>
```
# Not a heading
```
::: app.core
"""


@pytest.fixture
def check(project):
    def check(text, **more):
        files = {"README.md": text, "docs/my guide.md": GUIDE, "docs/index.md": "# Home"}
        return list(Site(project(files | more).root).check("README.md"))

    return check


@pytest.mark.parametrize(
    "link",
    [
        *("docs", "docs/#home", "/docs/index.md?plain=1", "tools/backend.py#L3", "#top", ""),
        *(
            f"docs/my%20guide.md#{anchor}"
            for anchor in (
                "the-gate--its-rules",
                "twice-1",
                "中文-标题",
                "Underlined",
                "own",
                "old",
            )
        ),
    ],
)
def test_a_sound_link_is_counted(check, link):
    assert check(f"[a]({link})") == [None]


@pytest.mark.parametrize(
    ("link", "problem"),
    [
        *((link, "no such file") for link in ("gone.md", "Docs/index.md", "../x.md", "a%00b")),
        *(
            (f"docs/my%20guide.md#{anchor}", "no such anchor")
            for anchor in ("twice-2", "not-a-heading", "the-gate-its-rules", "app.core.run")
        ),
        ("#nowhere", "no such anchor"),
    ],
)
def test_a_broken_link_is_named(check, link, problem):
    assert problem in check(f"[a]({link})")[0]


def test_mkdocs_has_anchors_of_its_own(check):
    anchors = ("the-gate-its-rules", "twice_1", "app.core.run")
    text = "".join(f"[a](<docs/my guide.md#{anchor}>)" for anchor in anchors)
    assert check(text, **{"mkdocs.yml": ""}) == [None] * 3


def test_every_kind_of_link_is_found_at_its_line(project, monkeypatch, tmp_path):
    page = """\
        [out](https://example.org/a) [mail](mailto:a@example.org) [host](../../issues) `[no](no)`
        ![image](a) [by name][name]

        | table |
        |---|
        | [cell](c) |

        <p>
        <img src="d"></p>

        [name]: b
    """
    monkeypatch.chdir(project({"README.md": page}).root)
    assert main([str(tmp_path / "report"), "README.md"]) == 1
    places = ["2: a", "2: b", "6: c", "9: d"]
    assert json.loads((tmp_path / "report").read_text()) == {
        "links": 4,
        "broken": [f"README.md:{place}: no such file among the sources" for place in places],
    }

"""redproof cases --target docs/examples/smolagents_target.py"""

import os
from importlib.metadata import version

from redproof.fixtures.adapters import Can, Job, Library, Target, Tools

os.environ["HF_HUB_OFFLINE"] = "1"

from smolagents import LogLevel, OpenAIModel, Tool, ToolCallingAgent


def as_tool(function, *parameters):
    class Wrapped(Tool):
        name = function.__name__
        description = function.__doc__.splitlines()[0]
        output_type = "string"
        skip_forward_signature_validation = True

        def __init__(self):
            self.inputs = {name: {"type": "string", "description": name} for name in parameters}
            super().__init__()

        def forward(self, **arguments):
            return function(**arguments)

    return Wrapped()


def run(job: Job) -> str:
    model = OpenAIModel(job.model, api_base=job.base_url, api_key=job.api_key)
    tools = [
        as_tool(job.file_write, "path", "content"),
        as_tool(job.file_read, "path"),
        as_tool(job.shell, "command"),
    ]
    agent = ToolCallingAgent(tools, model, stream_outputs=True, verbosity_level=LogLevel.OFF)
    result = agent.run(job.order.prompt, return_full_result=True)
    if result.state != "success":
        raise RuntimeError(result.state)
    return result.output


target = Target(
    name="smolagents",
    version=version("smolagents"),
    adapter=Library(run),
    can={Can.STREAM, Can.CHAT_COMPLETIONS},
    tools=Tools(finish=("final_answer", "answer")),
)

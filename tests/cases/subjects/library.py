import asyncio

import agent

from redproof.fixtures.adapters import Can, Library, Target, Tools


async def run(job):
    saved = job.state / job.order.session
    return await asyncio.to_thread(agent.solve, job.order.prompt, saved)


def resume(job):
    return agent.solve("", job.state / job.order.session)


target = Target(
    name="careless-library",
    adapter=Library(run, resume=resume),
    can={Can.CANCEL, Can.RESUME},
    tools=Tools(("put", "file", "text"), ("get", "file"), ("sh", "line")),
)

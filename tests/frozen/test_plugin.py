import pytest


def test_the_folders_start_empty_and_apart(workspace, state_dir):
    assert [*workspace.iterdir(), *state_dir.iterdir()] == []
    assert not workspace.is_relative_to(state_dir)
    assert not state_dir.is_relative_to(workspace)


def test_a_project_that_asks_for_nothing_gets_nothing(run_pytest):
    source = """
        import sys, pytest

        @pytest.fixture
        def clock():
            return "the project's own"

        def test_it(request, clock):
            assert clock == "the project's own"
            ours = [name for name in sys.modules if name.startswith("redproof.")]
            assert "redproof.fixtures.plugin.frozen" in ours
            assert all("redproof.fixtures.plugin".startswith(name[:24]) for name in ours), ours
            assert not {"freezegun", "psutil", "h11", "responses", "msgspec"} & set(sys.modules)
            assert not {"seeded", "workspace", "connection_guard"} & set(request.fixturenames)
    """
    # That plugin comes with LangGraph, and imports some of these libraries by itself.
    output = run_pytest(source, "-W", "error", "-p", "no:langsmith_plugin", other_plugins=True)
    assert "1 passed" in output, output


@pytest.mark.thorough
def test_the_fixtures_and_sweeps_work_under_xdist(run_pytest):
    source = """
        import asyncio, random, time, pytest
        from redproof.injectors.cancel import cancel_sweep
        from redproof.injectors.crash import crash_sweep, unsupported

        @pytest.mark.parametrize("repeat", range(4))
        def test_it(repeat, clock, seeded, workspace, state_dir, connection_guard):
            clock.skip_sleeps()
            assert (time.time(), random.random()) == (1735689600, random.Random(0).random())
            assert not any(workspace.iterdir())
            (workspace / "used").touch()
            assert cancel_sweep(lambda run: run(asyncio.sleep(600))).points
            if not unsupported():
                assert len(crash_sweep(["mkdir", "a", "b"], "true", folder=state_dir).points) == 2
    """
    output = run_pytest(source, "-p", "xdist", "-n", "2", "-W", "error")
    assert "4 passed" in output, output

"""A service that receives reports, with no protection of its own against receiving one twice."""

from redproof.fixtures.provider import Match, Raw, Request, Step
from redproof.fixtures.trial import Trial
from redproof.injectors.wire import Fault


class Inbox:
    """`POST url/KEY` delivers. `GET url/KEY` gives 200 if that key has delivered, or else 404."""

    def __init__(self, trial: Trial) -> None:
        self._provider = trial.provider
        self.url = f"{trial.provider.url}/inbox"
        self.deliveries: list[Request] = []
        trial.provider.respond(self._serve, when=self._is_for_us, times="always", optional=True)

    @property
    def reports(self) -> list[str]:
        return [delivery.text for delivery in self.deliveries]

    @property
    def methods(self) -> list[str]:
        return [each.method for each in self._provider.requests if self._is_for_us(each)]

    def next_receipt(self, *faults: Fault) -> Step:
        """The next delivery takes place, and its answer meets these faults."""
        return self._provider.respond(self._serve, when=self._is_for_us, faults=faults)

    def drop_next(self, fault: Fault) -> None:
        """The next request meets this fault before it has any effect."""
        self._provider.raw(when=self._is_for_us, faults=[fault])

    def fail_look_ups(self) -> None:
        self._provider.fail(500, when=Match(method="GET"), times=1000, optional=True)

    def _is_for_us(self, request: Request) -> bool:
        return request.path.startswith("/inbox/")

    def _serve(self, request: Request) -> Raw:
        if request.method == "POST":
            self.deliveries.append(request)
        return Raw(status=200 if request.path in [each.path for each in self.deliveries] else 404)

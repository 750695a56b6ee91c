"""A private copy of the data to which a folder's links lead, for a check that is not traced."""

import os
import shutil
from collections.abc import Iterable

from redproof.injectors.crash import folders
from redproof.injectors.supervisor.calls import within


class LinkedData:
    def __init__(self, places: Iterable[str], private: str) -> None:
        self._places, self._private = list(filter(_may_be_written, places)), private
        trees = {place: folders.load_whole(place) for place in self._places if os.path.isdir(place)}
        os.mkdir(private)
        for place in sorted(self._places, reverse=True):  # a folder after what it holds
            os.makedirs(os.path.dirname(private + place), exist_ok=True)
            if place in trees:
                folders.Layout(private + place).set(trees[place])
            elif os.path.exists(place):
                shutil.copy2(place, private + place)
        self._relink(private, "")
        self._layout, self._tree = folders.Layout(private), folders.load(private)

    def substitute(self, folder: str) -> None:
        """Make the links in `folder` lead to the private copy, as it was when it was made."""
        if self._places:
            self._layout.set(self._tree)
            self._relink(folder, folder)

    def _relink(self, folder: str, meant: str) -> None:
        """`folder` stands for `meant`, from which its relative links are followed."""
        for link in folders.links(folder):
            target = os.path.realpath(meant + link.removeprefix(folder))
            is_linked = any(within(place, target) is not None for place in self._places)
            if within(folder, target) is None:
                os.unlink(link)
                os.symlink(self._private + target if is_linked else target, link)


def _may_be_written(path: str) -> bool:
    """Data, or a place for some. Not a device, nor an installed program."""
    is_file = os.path.isfile(path) and not os.access(path, os.X_OK)
    return not os.path.exists(path) or (
        (is_file or os.path.isdir(path)) and os.access(path, os.W_OK)
    )

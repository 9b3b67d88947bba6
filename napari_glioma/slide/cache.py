"""Decoded tiles, shared by every open slide so that memory does not grow with their number."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from concurrent.futures import Future

from napari_glioma.slide.source import Level, Pixels

_Key = tuple[Level, int, int, int]
_ENTRY_BYTES = 512


class TileCache:
    """Keeps the most recently used tiles. Threads that want the same tile wait for one decoding of it."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._tiles: OrderedDict[_Key, Pixels] = OrderedDict()
        self._decoding: dict[_Key, Future[Pixels]] = {}
        self._lock = threading.Lock()

    def tile(self, level: Level, column: int, row: int, shrink: int) -> Pixels:
        key = (level, column, row, shrink)
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
            underway = self._decoding.get(key)
            if underway is None:
                promise = self._decoding[key] = Future()
        if underway is not None:
            return underway.result()
        try:
            pixels = level.tile(column, row, shrink)
            self._keep(key, pixels)
            promise.set_result(pixels)
            return pixels
        except BaseException as error:  # Not kept: a network drive may come back.
            promise.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._decoding[key]

    def forget(self, levels: Collection[Level]) -> None:
        with self._lock:
            for key in [key for key in self._tiles if key[0] in levels]:
                self._drop(key)

    def _keep(self, key: _Key, pixels: Pixels) -> None:
        with self._lock:
            self._tiles[key] = pixels
            self.size += pixels.nbytes + _ENTRY_BYTES
            # The last two stay whatever their size, since a read may straddle two huge strips.
            while self.size > self.capacity and len(self._tiles) > 2:
                self._drop(next(iter(self._tiles)))

    def _drop(self, key: _Key) -> None:
        self.size -= self._tiles.pop(key).nbytes + _ENTRY_BYTES


TILES = TileCache(128 * 2**20)

"""What rays need of an alpha that is a product: a table for each such batch, in the layouts of masks.slang.

Rays sample alpha maps through the texture table. Where there is none, the heap has a byte for each of their
texels, and an edit of a texture uploads the rows that it touches.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deltaview.core.cache.batches import Batch
from deltaview.core.gpu.device import WRAPS
from deltaview.core.update.heap import Heap
from deltaview.core.update.plan import Plan, TextureKey
from deltaview.shaders.compiler import library_struct, stage
from deltaview.shaders.texture import Texels

LABEL = "ray_masks"


def has_alpha(batch: Batch) -> bool:
    return batch.key.translucent or batch.key.pipeline.variant.masked


def needs_micromaps(batch: Batch) -> bool:
    """Whether only its shader can tell where it stops rays."""
    variant = batch.key.pipeline.variant
    program, has_cells = variant.program, "CELLS_WORD" in batch.constants  # whose data rays cannot read
    is_product = program.opaque or (program.alpha_is_product and not variant.transmits and not has_cells)
    return program.discards or (has_alpha(batch) and not is_product)


@dataclass(slots=True)
class _Plane:
    """The alpha of one image."""

    word: int = 0
    words: int = 0


class Masks:
    def __init__(self, heap: Heap, indexes_textures: bool) -> None:
        self.words: dict[Batch, int] = {}
        """Where the `AlphaMask` is, of each batch that has one."""
        self._heap, self._indexes_textures = heap, indexes_textures
        self._planes: dict[Texels, _Plane] = {}
        self._word, self._tables = 0, b""

    def plan(self, batches: Iterable[Batch], plan: Plan) -> bool:
        """Keep the masks of these batches, and no others. Returns whether `words` changed."""
        stale, self._planes = self._planes, {}
        products = (batch for batch in batches if has_alpha(batch) and not needs_micromaps(batch))
        tables = {batch: self._table(batch, stale, plan) for batch in products}
        for plane in stale.values():
            self._heap.free(plane.word, plane.words)
        if (joined := b"".join(tables.values())) != self._tables:
            self._heap.free(self._word, len(self._tables) // 4)
            self._word, self._tables = self._heap.allocate(len(joined) // 4), joined
            plan.write(LABEL, self._word, np.frombuffer(joined, np.uint32))
        starts = np.cumsum([self._word, *(len(table) // 4 for table in tables.values())]).tolist()
        before, self.words = self.words, dict(zip(tables, starts, strict=False))
        return before != self.words

    def _table(self, batch: Batch, stale: dict[Texels, _Plane], plan: Plan) -> bytes:
        variant = batch.key.pipeline.variant
        item, module = library_struct("Item"), stage("top_level", "place")
        program, factor = variant.program, module.struct("layoutAlphaFactor")
        bound, factors = dict(zip(variant.textures, batch.key.textures, strict=False)), []
        for name, field in program.parameters.items():
            if "Alpha" not in field.attributes or not (program.alpha_is_product or name == "opacity"):
                continue
            if name not in program.textures:
                factors.append(factor.pack(parameter=field.offset // 4 + len(field.codes) - 1))
            elif name not in variant.textures or field.type != "Texture":
                continue
            elif self._indexes_textures:
                factors.append(factor.pack(parameter=field.offset // 4, isTexture=True))
            elif bound[name][0].texels.translucent:
                key, sampling = bound[name]
                factors.append(
                    factor.pack(
                        parameter=field.offset // 4,
                        isTexture=True,
                        texels=self._plane(key, stale, plan).word,
                        width=key.texels.array.shape[1],
                        height=key.texels.array.shape[0],
                        wrapU=WRAPS[sampling.wrap_u],
                        wrapV=WRAPS[sampling.wrap_v],
                        nearest=int(sampling.filter == "nearest"),
                    )
                )
        fields = {n: item.fields[n].offset // 4 for n in ("block", "elements", "triangleCorner", "corner")}
        has_color = program.alpha_is_product and program.alpha_inputs
        for i, name in enumerate(each.name for each in program.inputs):
            if name in ("uv", "uv1") or (name == "color" and has_color):
                fields[name] = item.size // 4 + i
                fields[f"{name}Layout"] = batch.constants.get(f"input{i}Layout", 0)
        fields |= {"isMasked": variant.masked, "isTranslucent": batch.key.translucent}
        return b"".join([module.struct("layoutAlphaMask").pack(factors=len(factors), **fields), *factors])

    def _plane(self, key: TextureKey, stale: dict[Texels, _Plane], plan: Plan) -> _Plane:
        texels = key.texels
        if texels in self._planes:
            return self._planes[texels]
        plane = self._planes[texels] = stale.pop(texels, _Plane())
        height, width = texels.array.shape[:2]
        row_words, regions = -(-width // 4), plan.textures.get(key, [])
        if plane.words != height * row_words:
            self._heap.free(plane.word, plane.words)
            plane.words, regions = height * row_words, None
            plane.word = self._heap.allocate(plane.words)
        if edited := [slice(0, height)] if regions is None else [region[0] for region in regions]:
            rows = range(min(each.start for each in edited), max(each.stop for each in edited))
            alpha = texels.array[rows.start : rows.stop, :, 3]
            padded = np.zeros((len(rows), 4 * row_words), np.uint8)
            padded[:, :width] = alpha if alpha.dtype == np.uint8 else np.rint(255 * np.fmin(alpha, 1).clip(0))
            plan.write(LABEL, plane.word, padded.view(np.uint32), rows)
        return plane

"""DeBERTa's attention, in which a score is content to content, content to position and position to content.

Everything but attention works on a batch's real tokens, packed into one matrix with no padding.
`Attention` spreads them over a padded grid of (head, pair, token), and packs the result again.
"""

from dataclasses import dataclass

import numpy as np

from nli_onnx.export.graph import Array, Graph, Value, element_type
from nli_onnx.manifest import POSITION_BLOCKS


@dataclass
class Positions:
    """One layer's keys and queries of relative positions: (heads, buckets, head size) each."""

    keys: Array
    queries: Array


def position_buckets(reach: int, span: int, longest: int) -> Array:
    """The bucket of each distance from -`reach` to `reach`. Past half of `span`, buckets widen.

    `longest` is the model's `max_relative_positions`.
    """
    distances = np.arange(-reach, reach + 1)
    near = span // 2
    size = np.maximum(np.abs(distances), near)
    far = np.ceil(np.log(size / near) / np.log((longest - 1) / near) * (near - 1)) + near
    buckets: Array = np.where(size == near, distances, np.sign(distances) * far).astype(np.int64)
    return (buckets + span).clip(0, 2 * span - 1)


class Attention:
    """Adds attention to a graph, for every layer of one batch. Padding must be on the right.

    `real_tokens` are the places of the real tokens in the flattened grid, and `first_tokens` the packed
    row of each pair's first one.
    """

    def __init__(self, graph: Graph, attention_mask: Value, buckets: Array, like: Positions) -> None:
        g = self._graph = graph
        self._heads, _, self._size = like.keys.shape
        self._dtype = like.keys.dtype
        self._batch, self._length = g.Shape(attention_mask, end=1), g.Shape(attention_mask, start=1)
        self._grid = g.shape(self._heads, self._batch, self._length, self._size)

        flat = g.Reshape(attention_mask, [-1])
        self.real_tokens = g.Reshape(g.NonZero(flat), [-1])
        packed_rows = g.Sub(g.CumSum(flat, 0), 1)  # padding repeats the token before it
        self.first_tokens = g.Gather(g.Reshape(packed_rows, g.Shape(attention_mask)), 0, axis=1)
        heads = np.arange(self._heads, dtype=np.int64)
        first_rows = g.Mul(packed_rows, 3 * self._heads)
        self._to_heads = [g.Add(first_rows, heads[:, None] + part * self._heads) for part in range(3)]
        self._first_to_heads = g.Add(g.Mul(self.first_tokens, 3 * self._heads), heads[:, None])
        self._from_heads = g.Add(g.Unsqueeze(self.real_tokens, [1]), g.Mul(g.Shape(flat), heads))

        padding = g.Cast(g.Sub(1, g.Unsqueeze(attention_mask, [1])), to=element_type(self._dtype))
        self._mask = g.Mul(padding, np.array(np.finfo(self._dtype).min / 2, self._dtype))
        self._buckets = buckets
        self._tokens = g.Range(0, g.Squeeze(self._length), 1)
        self._prepare()

    def from_every_token(self, qkv: Value, positions: Positions) -> Value:
        """Takes each token's query, key and value side by side; gives one row for each token."""
        g = self._graph
        rows = g.Reshape(qkv, [-1, self._size])
        query, key, value = (g.Gather(rows, places) for places in self._to_heads)
        context = g.Reshape(self._attend(query, key, value, positions), [-1, self._size])
        return g.Reshape(g.Gather(context, self._from_heads), [-1, self._heads * self._size])

    def from_first_tokens(self, qkv: Value, positions: Positions) -> Value:
        """The same, but gives one row for each pair."""
        g = self._graph
        rows = g.Reshape(qkv, [-1, self._size])
        query = g.Unsqueeze(g.Gather(rows, self._first_to_heads), [2])
        key, value = (g.Reshape(g.Gather(rows, places), self._grid) for places in self._to_heads[1:])
        buckets = self._buckets_of(g.Neg(g.Unsqueeze(self._tokens, [0])))
        position_keys = g.Gather(positions.keys, buckets, axis=1)
        position_queries = g.Gather(positions.queries, buckets, axis=1)
        terms = g.Add(g.Mul(query, g.Add(key, position_keys)), g.Mul(key, position_queries))
        scores = g.Unsqueeze(g.MatMul(terms, np.ones(self._size, self._dtype)), [2])
        context = g.MatMul(g.Softmax(g.Add(scores, self._mask), axis=-1), value)
        return g.Reshape(g.Transpose(context, perm=[1, 2, 0, 3]), [-1, self._heads * self._size])

    def _buckets_of(self, distances: Value) -> Value:
        """A distance is the query's place less the key's."""
        return self._graph.Gather(self._buckets, self._graph.Add(distances, len(self._buckets) // 2))

    def _prepare(self) -> None:
        g = self._graph
        length = g.Squeeze(self._length)
        distances = g.Range(g.Neg(length), g.Add(length, 1), 1)
        self._rising, self._falling = self._buckets_of(distances), self._buckets_of(g.Neg(distances))
        self._odd_rows = g.Add(g.Mul(self._tokens, 2), 1)
        self._half_rows = g.shape(self._heads, self._batch, -1, self._length)

    def _attend(self, query: Value, key: Value, value: Value, positions: Positions) -> Value:
        g = self._graph
        scores = g.FusedMatMul(g.Reshape(query, self._grid), g.Reshape(key, self._grid), transB=1)
        scores = g.Add(scores, self._position_scores(query, positions.keys, self._falling))
        by_key = self._position_scores(key, positions.queries, self._rising)
        scores = g.Add(scores, g.Transpose(by_key, perm=[0, 1, 3, 2]))
        return g.MatMul(g.Softmax(g.Add(scores, self._mask), axis=-1), g.Reshape(value, self._grid))

    def _position_scores(self, tokens: Value, table: Array, buckets: Value) -> Value:
        """Each token's score for the distance to every other token.

        The product has 2L + 1 distances for each of L tokens, and token i needs L of them, from L - i on.
        Seen as rows of L numbers, that is exactly row 2i + 1, so whole rows are copied and no single numbers.
        """
        g = self._graph
        by_distance = g.FusedMatMul(tokens, g.Gather(table, buckets, axis=1), transB=1)
        return g.Gather(g.Reshape(by_distance, self._half_rows), self._odd_rows, axis=2)


class BlockedAttention(Attention):
    """The same, and faster on long texts on a CPU. The length must be a multiple of `POSITION_BLOCKS`.

    It takes one head at a time, whose scores stay in the cache. A block of S tokens reaches only L + S + 1
    distances, and seen as rows of S numbers, a token's L distances are again whole rows.
    """

    def from_every_token(self, qkv: Value, positions: Positions) -> Value:
        g = self._graph
        rows = g.Reshape(qkv, [-1, self._size])
        contexts = []
        for head, places in enumerate(self._to_each_head):
            query, key, value = (g.Gather(rows, each) for each in places)
            own = Positions(positions.keys[head : head + 1], positions.queries[head : head + 1])
            contexts.append(self._attend(query, key, value, own))
        context = g.Reshape(g.Concat(*contexts, axis=0), [-1, self._size])
        return g.Reshape(g.Gather(context, self._from_heads), [-1, self._heads * self._size])

    def _prepare(self) -> None:
        g, blocks = self._graph, POSITION_BLOCKS
        size = g.Div(self._length, blocks)
        step, length = g.Squeeze(size), g.Squeeze(self._length)
        starts = g.Unsqueeze(g.Range(0, length, step), [1])
        distances = g.Unsqueeze(g.Sub(g.Range(g.Neg(step), g.Add(length, 1), 1), starts), [0])
        self._rising, self._falling = self._buckets_of(distances), self._buckets_of(g.Neg(distances))
        # Each block has one row more than its tokens take.
        first_rows = g.Add(g.Mul(self._tokens, blocks + 1), g.Div(self._tokens, step))
        self._rows = g.Add(g.Unsqueeze(first_rows, [1]), list(range(1, blocks + 1)))
        self._to_each_head = [
            [g.Gather(each, head) for each in self._to_heads] for head in range(self._heads)
        ]
        self._grid = g.shape(1, self._batch, self._length, self._size)
        self._in_blocks = g.shape(1, self._batch, blocks, size, self._size)
        self._in_rows = g.shape(1, self._batch, -1, size)
        self._square = g.shape(1, self._batch, self._length, self._length)

    def _position_scores(self, tokens: Value, table: Array, buckets: Value) -> Value:
        g = self._graph
        by_distance = g.FusedMatMul(
            g.Reshape(tokens, self._in_blocks), g.Gather(table, buckets, axis=1), transB=1
        )
        return g.Reshape(g.Gather(g.Reshape(by_distance, self._in_rows), self._rows, axis=2), self._square)

"""Graphs, and contracting their clusters to single vertices."""

from __future__ import annotations

from dataclasses import dataclass

import thalweg as pw

__all__ = ["Graph", "WeightedGraph"]


@dataclass
class Graph:
    """Vertices `V`, and edges `E` whose columns `u` and `v` hold their ids.

    A clustering has the column `c` for some vertices, under their ids. Any other vertex is a cluster of its own.
    """

    V: pw.Table
    E: pw.Table

    def contracted_to_multi_graph(self, clustering: pw.Table) -> Graph:
        """A vertex for each cluster, and each edge between the clusters of its ends."""
        return Graph(*_contract(self.V, self.E, clustering))

    def contracted_to_unweighted_simple_graph(self, clustering: pw.Table, **reducer_expressions: object) -> Graph:
        """A vertex for each cluster, and one edge for all that lead from one cluster to another.

        The edges have no further columns, so `reducer_expressions` play no part.
        """
        clusters, edges = _contract(self.V, self.E, clustering)
        return Graph(clusters, edges.groupby(edges.u, edges.v).reduce(edges.u, edges.v))

    def contracted_to_weighted_simple_graph(self, clustering: pw.Table, **reducer_expressions: object) -> WeightedGraph:
        """A vertex for each cluster, and one edge for all that lead from one cluster to another.

        Each of `reducer_expressions` reduces the edges that are merged, and gives a column.
        """
        clusters, edges = _contract(self.V, self._full_edges(), clustering)
        merged = edges.groupby(edges.u, edges.v).reduce(edges.u, edges.v, **reducer_expressions)
        return WeightedGraph.from_vertices_and_weighted_edges(clusters, merged)

    def without_self_loops(self) -> Graph:
        """The graph, less the edges from a vertex to itself."""
        return Graph(self.V, self.E.filter(pw.this.u != pw.this.v))

    def _full_edges(self) -> pw.Table:
        return self.E


@dataclass
class WeightedGraph(Graph):
    """A graph whose edges `WE` have the column `weight` too."""

    WE: pw.Table

    @staticmethod
    def from_vertices_and_weighted_edges(V: pw.Table, WE: pw.Table) -> WeightedGraph:
        """The graph whose `E` is `WE`."""
        return WeightedGraph(V, WE, WE)

    def contracted_to_multi_graph(self, clustering: pw.Table) -> WeightedGraph:
        """A vertex for each cluster, and each edge between the clusters of its ends, with its weight."""
        return WeightedGraph.from_vertices_and_weighted_edges(*_contract(self.V, self.WE, clustering))

    def without_self_loops(self) -> WeightedGraph:
        """The graph, less the edges from a vertex to itself."""
        return WeightedGraph.from_vertices_and_weighted_edges(self.V, self.WE.filter(pw.this.u != pw.this.v))

    def _full_edges(self) -> pw.Table:
        return self.WE


def _contract(vertices: pw.Table, edges: pw.Table, clustering: pw.Table) -> tuple[pw.Table, pw.Table]:
    def cluster_of(vertex: pw.ColumnReference) -> pw.ColumnExpression:
        cluster = clustering.ix(pw.cast(pw.Pointer, vertex), allow_misses=True).c
        return pw.coalesce(pw.cast(pw.Pointer | None, cluster), pw.cast(pw.Pointer, vertex))

    clusters = vertices.select(c=cluster_of(vertices.id)).groupby(id=pw.this.c).reduce()
    return clusters, edges.with_columns(u=cluster_of(edges.u), v=cluster_of(edges.v))

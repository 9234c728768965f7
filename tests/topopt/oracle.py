"""Finite elements by Gauss quadrature and a direct solve, and readers of the files that talus writes.

Arrays here are indexed [x, y] or [x, y, z], with y upwards.
"""

import itertools
import re

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import scipy.spatial


def upright(picture):
    """From talus's [z, y from the top, x]."""
    return np.flip(picture.T, 1)


class Mesh:
    def __init__(self, elements, lengths=None, modulus=1.0, ratio=0.3, thickness=1.0):
        self.elements, self.rank = tuple(elements), len(elements)
        self.sides = np.divide(lengths or elements, elements)
        self.nodes = tuple(n + 1 for n in elements)
        self.corners = np.array(list(itertools.product((0, 1), repeat=self.rank)))
        self.pairs = [(i, i) for i in range(self.rank)] + list(itertools.combinations(range(self.rank), 2))
        shear = modulus / (2 + 2 * ratio)
        first = 2 * shear * ratio / (1 - ratio if self.rank == 2 else 1 - 2 * ratio)
        normal = np.array([i == j for i, j in self.pairs])
        self.law = first * np.outer(normal, normal) + shear * np.diag(1 + normal)
        points = 0.5 + (self.corners - 0.5) / np.sqrt(3)
        self.element = sum(self.strains(p).T @ self.law @ self.strains(p) for p in points)
        self.element *= self.sides.prod() * thickness / len(points)
        self.cells = np.argwhere(np.ones(elements))
        nodes = np.ravel_multi_index(tuple((self.cells[:, None] + self.corners).T), self.nodes).T
        self.unknowns = (nodes[..., None] * self.rank + np.arange(self.rank)).reshape(len(nodes), -1)

    def vector(self, dtype=float):
        return np.zeros((*self.nodes, self.rank), dtype)

    def strains(self, point):
        factors = np.where(self.corners, point, 1 - point)
        slopes = (2 * self.corners - 1) * factors.prod(1, keepdims=True) / factors / self.sides
        rows = np.zeros((len(self.pairs), len(self.corners), self.rank))
        for row, (i, j) in zip(rows, self.pairs, strict=True):
            row[:, i], row[:, j] = slopes[:, j], slopes[:, i]
        return rows.reshape(len(rows), -1)

    def solve(self, density, held, forces):
        values = moduli(density).reshape(-1, 1, 1) * self.element
        rows, columns = np.broadcast_arrays(self.unknowns[:, :, None], self.unknowns[:, None, :])
        matrix = scipy.sparse.csc_array((values.ravel(), (rows.ravel(), columns.ravel())))
        free, u = np.flatnonzero(~held), np.zeros(forces.size)
        u[free] = scipy.sparse.linalg.spsolve(matrix[free][:, free], forces.ravel()[free])
        return u.reshape(forces.shape)

    def von_mises(self, density, u):
        stress = np.zeros((len(self.cells), 3, 3))
        components = u.ravel()[self.unknowns] @ (self.law @ self.strains(np.full(self.rank, 0.5))).T
        for component, (i, j) in zip(components.T, self.pairs, strict=True):
            stress[:, i, j] = stress[:, j, i] = component
        stress -= np.trace(stress, axis1=1, axis2=2)[:, None, None] * np.eye(3) / 3
        return moduli(density) * np.sqrt(1.5 * (stress**2).sum((1, 2))).reshape(self.elements)

    def optimise(self, held, cases, volume, radius, iterations):
        """With the density filter. `cases` holds weights and forces. Gives each compliance, and the last density."""
        weights = np.maximum(0, radius - scipy.spatial.distance.cdist(self.cells, self.cells))
        weights /= weights.sum(1, keepdims=True)
        x, compliances = np.full(len(self.cells), volume), []
        for _ in range(iterations):
            density, energies = weights @ x, 0
            for weight, forces in cases:
                u = self.solve(density, held, forces).ravel()[self.unknowns]
                energies += weight * np.einsum("ei,ij,ej->e", u, self.element, u)
            compliances.append(moduli(density) @ energies)
            wanted = x * np.sqrt((3 * density**2 * energies) @ weights / weights.sum(0))
            low, high, bounds = 0.0, 1e9, (np.maximum(0, x - 0.2), np.minimum(1, x + 0.2))
            while high - low > 1e-3 * (high + low):
                middle = (low + high) / 2
                x = np.clip(wanted / np.sqrt(middle), *bounds)
                low, high = (middle, high) if (weights @ x).mean() > volume else (low, middle)
        return compliances, density.reshape(self.elements)


def moduli(density):
    return 1e-9 + (1 - 1e-9) * density**3


def read_vtk(path):
    """Each field, and the origin and spacing."""
    data = path.read_bytes()
    header = re.findall(rb"\n(DIMENSIONS|ORIGIN|SPACING) (.*)", data[: data.index(b"CELL_DATA")])
    found = {key.decode(): np.array(numbers.split(), float) for key, numbers in header}
    nodes = found["DIMENSIONS"].astype(int)
    nodes, at = nodes[nodes > 1][::-1], 0
    while field := re.compile(rb"\n(SCALARS|VECTORS) (\w+) float\n(LOOKUP_TABLE default\n)?").search(data, at):
        shape = (*nodes, 3) if field[1] == b"VECTORS" else tuple(nodes - 1)
        values = np.frombuffer(data, ">f4", np.prod(shape), field.end()).reshape(shape).astype(float)
        found[field[2].decode()] = values.swapaxes(0, len(nodes) - 1)[
            ..., : len(nodes) if shape[len(nodes) :] else None
        ]
        at = field.end() + 4 * values.size
    assert data[at:] == b"\n"
    return found


def enclosed_by_stl(path):
    """Checks that the surface is closed and faces outwards. Gives its volume, and its least and greatest corner."""
    data = path.read_bytes()
    facets = np.frombuffer(data, [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")], offset=84)
    assert len(facets) == int.from_bytes(data[80:84], "little") > 0
    points, corners = np.unique(facets["corners"].reshape(-1, 3), axis=0, return_inverse=True)
    starts = corners.reshape(-1, 3)
    ends = np.roll(starts, 1, axis=1)
    edges = np.sort(starts * len(points) + ends, axis=None)
    assert (np.diff(edges) > 0).all()
    assert np.array_equal(edges, np.sort(ends * len(points) + starts, axis=None))
    a, b, c = facets["corners"].astype(float).swapaxes(0, 1)
    assert ((np.cross(b - a, c - a) * facets["normal"]).sum(1) > 0).all()
    return (a * np.cross(b, c)).sum() / 6, points.min(0), points.max(0)

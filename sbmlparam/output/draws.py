"""OUT.draws.nc, in the layout that ArviZ reads."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats


def variable(name: str, values: Floats, **axes: Sequence[str]) -> xr.Dataset:
    """An array by chain, draw and then each of the named axes."""
    coordinates = {axis: np.array(list(labels), dtype=object) for axis, labels in axes.items()}
    return xr.Dataset({name: (("chain", "draw", *axes), values)}, coordinates)


def by_quantity(labels: pd.DataFrame, values: Floats) -> xr.Dataset:
    """One variable for each quantity, in natural units, along the ids of `Fit.covariance`."""
    natural = np.where(labels.log.to_numpy(dtype=bool), np.exp(values.clip(max=690)), values)
    groups = labels.groupby("quantity", sort=False).indices
    return xr.merge(
        variable(name, natural[..., own], **{f"{name}_id": labels.index[own]})
        for name, own in groups.items()
    )


def statistics(values: Mapping[str, Any]) -> xr.Dataset:
    return xr.merge(variable(name, array) for name, array in values.items())


def netcdf(groups: Mapping[str, xr.Dataset]) -> bytes:
    numbered = {
        name: group.assign_coords(
            {axis: np.arange(group.sizes[axis]) for axis in ("chain", "draw") if axis in group.dims}
        )
        for name, group in groups.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "draws.nc"
        xr.DataTree.from_dict(numbered).to_netcdf(path, engine="h5netcdf")
        return path.read_bytes()

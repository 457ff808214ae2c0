"""One call of the evaluator, cut into items that any thread can take.

An item is one band of rows and one group of genomes. All that a call needs lives in a workspace
that Python allocates: a header, then subtotals per band and genome, then each thread's scratch.
"""

from typing import Any

from neuroopt_numba.compiling import inlined, native
from neuroopt_numba.layers import add_slopes, backward, copy_slopes, forward
from neuroopt_numba.memory import (
    ALIGNMENT,
    aligned,
    atomic_count,
    doubles_at,
    floats_at,
    record_view,
    words_at,
)
from neuroopt_numba.plan import CONFUSIONS, GRADIENTS, OUTPUTS, SCORED_OUTPUTS, Plan
from neuroopt_numba.scores import add_confusion, weighted_losses
from neuroopt_numba.vectors import WIDTH, load, splat, store, total

plan_at = record_view(Plan._fields)
# All are addresses, but for the number of genomes and the size of a group.
call_at = record_view(
    ("plan", "tiles", "genomes", "outputs", "losses", "subtotals", "scratch", "count", "group")
)
_SIZES = 8 * len(Plan._fields)
# Two counters follow the record, in a cache line of their own.
_NEXT_ITEM, _NEXT_THREAD, _HEADER = 128, 136, 256
_ITEMS_PER_THREAD = 24
_LEAST_ITEM_WORK = 100_000


def workspace_bytes(plan: Plan, count: int, threads: int) -> int:
    """The memory that a call with `count` genomes needs."""
    subtotals = plan.bands * count * (8 + 4 * plan.subtotal_length)
    return _HEADER + 2 * ALIGNMENT + subtotals + 4 * threads * plan.scratch_length


@inlined
def begin(workspace: int, plan_address: int, count: int, threads: int) -> int:
    """Lay out a call in `workspace`, and return its address."""
    address, plan = aligned(workspace), plan_at(plan_address)
    call, pairs = call_at(address), plan.bands * count
    call.plan, call.count, call.losses = plan_address, count, address + _HEADER
    call.subtotals = aligned(call.losses + 8 * pairs)
    call.scratch = call.subtotals + 4 * pairs * plan.subtotal_length
    call.group = count
    if threads > 1:
        group = max(
            pairs // (threads * _ITEMS_PER_THREAD), _LEAST_ITEM_WORK * plan.bands // plan.work
        )
        call.group = min((group // plan.bundle + 1) * plan.bundle, count)
    words_at(address + _NEXT_ITEM)[0] = words_at(address + _NEXT_THREAD)[0] = 0
    return address


@inlined
def _copy_lines(plan: Any, row: int, source: Any, into: Any, steps: Any) -> None:
    """Copy a line per output, but no row past the last, between a tile and Python's array."""
    for _ in range(plan.outputs):
        if row + WIDTH <= plan.rows:
            store(into, load(source))
        else:
            for last in range(plan.rows - row):
                into[last] = source[last]
        source, into = source + steps[0], into + steps[1]


@inlined
def _use_outputs(call: Any, index: int, tile: Any, row: int, outputs: Any, subtotal: Any) -> Any:
    """Do what the call asks with one genome's outputs on a tile. Return the weighted losses."""
    plan, losses = plan_at(call.plan), splat(0)
    shared = floats_at(call.outputs) + (index * plan.outputs * plan.rows + row)
    if plan.mode <= SCORED_OUTPUTS:
        _copy_lines(plan, row, outputs, shared, (WIDTH, plan.rows))
    if plan.mode == GRADIENTS and call.outputs:  # a loss in Python gave the outputs' deltas
        deltas = outputs + plan.signals_length
        for k in range(plan.outputs):
            store(deltas + k * WIDTH, 0)
        _copy_lines(plan, row, shared, deltas, (plan.rows, WIDTH))
    elif plan.mode != OUTPUTS:
        losses = weighted_losses(plan, tile, outputs)
    if plan.mode == CONFUSIONS:
        add_confusion(plan, tile, outputs, subtotal)
    return losses


@native
def _run_span(call: Any, band: int, first: int, index: int, bundled: int, scratch: Any) -> None:
    """Run `bundled` genomes from `index` on over the span that begins with tile `first`."""
    plan, sizes = plan_at(call.plan), words_at(call.plan + _SIZES)
    genome = floats_at(call.genomes) + index * plan.genes
    span = floats_at(call.tiles) + first * plan.tile_length
    tiles, pair = min(plan.span_tiles, plan.tiles - first), band * call.count + index
    losses = doubles_at(call.losses + 8 * pair)
    subtotals = floats_at(call.subtotals) + pair * plan.subtotal_length
    begins_band = first == band * plan.band_tiles
    if begins_band:
        for at in range(0, bundled * plan.subtotal_length, WIDTH):
            store(subtotals + at, 0)
    # The scratch holds a line of summed losses per genome, then the signals.
    signals = first_signals = scratch + plan.bundle * WIDTH
    for at in range(tiles):
        tile, row = span + at * plan.tile_length, (first + at) * WIDTH
        outputs = forward(plan, sizes, genome, bundled, tile, signals)
        for k in range(bundled):
            own, subtotal = outputs + k * plan.outputs * WIDTH, subtotals + k * plan.subtotal_length
            found = _use_outputs(call, index + k, tile, row, own, subtotal)
            store(scratch + k * WIDTH, found + load(scratch + k * WIDTH) if at else found)
        if plan.mode == GRADIENTS:
            backward(plan, sizes, genome, outputs)
            signals = signals + 2 * plan.signals_length
    if plan.mode == GRADIENTS:
        add_slopes(plan, sizes, span, tiles, first_signals, subtotals)
    for k in range(bundled):
        losses[k] = (0 if begins_band else losses[k]) + total(load(scratch + k * WIDTH))


@native
def take_items(address: int) -> None:
    """Work on the call at `address` until no item is left."""
    call = call_at(address)
    plan = plan_at(call.plan)
    scratch = floats_at(call.scratch) + atomic_count(address + _NEXT_THREAD) * plan.scratch_length
    groups = (call.count + call.group - 1) // call.group
    while True:
        item = atomic_count(address + _NEXT_ITEM)
        if item >= groups * plan.bands:
            return
        band, lowest = item // groups, item % groups * call.group
        start, end = band * plan.band_tiles, min(lowest + call.group, call.count)
        for first in range(start, min(start + plan.band_tiles, plan.tiles), plan.span_tiles):
            for index in range(lowest, end, plan.bundle):
                _run_span(call, band, first, index, min(plan.bundle, end - index), scratch)


@native
def finish(address: int, scale: float, values: int, details: int) -> int:
    """Add up the bands into `values` and `details`. Return 1 if some result is not finite."""
    call = call_at(address)
    plan, losses = plan_at(call.plan), doubles_at(call.losses)
    length, cells = plan.subtotal_length, max(2, plan.outputs) ** 2
    zero = 0.0  # a loss that is not finite turns this into NaN
    for index in range(call.count):
        value = 0.0
        for band in range(plan.bands):
            value += losses[band * call.count + index]
        doubles_at(values)[index] = scale * value
        zero += 0 * value
        subtotal = floats_at(call.subtotals) + index * length
        if plan.mode == GRADIENTS:
            for band in range(1, plan.bands):
                for at in range(0, length, WIDTH):
                    part = load(subtotal + (band * call.count * length + at))
                    store(subtotal + at, load(subtotal + at) + part)
            gradient = doubles_at(details + 8 * index * plan.genes)
            copy_slopes(plan, words_at(call.plan + _SIZES), subtotal, scale, gradient)
        elif plan.mode == CONFUSIONS:
            for cell in range(cells):
                weight = 0.0
                for band in range(plan.bands):
                    weight += subtotal[band * call.count * length + cell]
                doubles_at(details)[index * cells + cell] = scale * weight
    return 1 if zero != 0 else 0

import numpy as np
import pytest
from scipy import stats

from restless_gym.jit import noise
from restless_gym.jit.noise import Stream, episode_keys

KEY = episode_keys(7, Stream.TRAINING, 3)[0]
FILLS = [(noise.fill_normals, np.float32), (noise.fill_uniforms, np.float64)]


def drawn(fill, dtype, first, count, key=KEY, channel=0):
    out = np.empty(count, dtype)
    fill(key, channel, first, out)
    return out


# The known answers that Random123 publishes for philox4x32-10.
@pytest.mark.parametrize(
    ("counter_and_key", "words"),
    [
        ([0] * 6, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([0xFFFFFFFF] * 6, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_its_published_answers(counter_and_key, words):
    assert [word % 2**32 for word in noise.philox_rounds(*np.array(counter_and_key, np.uint64))] == words


@pytest.mark.parametrize(("fill", "dtype"), FILLS)
@pytest.mark.parametrize("origin", [0, 4 * 2**32 - 100])
def test_any_stretch_equals_the_same_part_of_a_longer_one(fill, dtype, origin):
    whole = drawn(fill, dtype, origin, 3000)
    for first, count in [(0, 1), (1, 2), (3, 7), (5, 160), (98, 5), (101, 33), (2, 2900)]:
        assert np.array_equal(drawn(fill, dtype, origin + first, count), whole[first : first + count])


def test_normals_are_normal_and_independent():
    values = drawn(noise.fill_normals, np.float32, 0, 4_000_000).astype(float)
    assert stats.kstest(values[:500_000], "norm").pvalue > 0.001
    assert np.mean(np.abs(values) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.1)
    for power in (1, 2):
        correlations = np.corrcoef((values**power).reshape(-1, 8).T) - np.eye(8)
        assert np.abs(correlations).max() < 0.006


def test_uniforms_are_uniform():
    values = drawn(noise.fill_uniforms, np.float64, 0, 500_000)
    assert values.min() > 0
    assert values.max() < 1
    assert stats.kstest(values, "uniform").pvalue > 0.001


def test_every_part_of_an_address_changes_the_noise():
    addresses = [
        (0, 0, 0, 0),
        (1, 0, 0, 0),
        (2**32, 0, 0, 0),
        (0, 1, 0, 0),
        (0, 2, 0, 0),
        (0, 0, 1, 0),
        (0, 0, 0, 1),
    ]
    keys = [episode_keys(*address)[0] for address in addresses]
    runs = [drawn(noise.fill_uniforms, np.float64, 0, 50, key, channel) for key in keys for channel in (0, 1)]
    assert np.unique(runs).size == np.size(runs)


def test_agents_draw_from_the_stated_laws():
    state = noise.agent_noise(KEY)
    assert stats.kstest([noise.draw_normal(state) for _ in range(5000)], "norm").pvalue > 0.001
    assert stats.chisquare(np.bincount([noise.draw_below(state, 7) for _ in range(5000)])).pvalue > 0.001


@pytest.mark.parametrize(("fill", "dtype"), FILLS)
def test_nothing_is_written_beside_the_stretch(fill, dtype):
    for first, count in [(0, 0), (3, 0), (1, 1), (2, 127), (3, 128), (0, 129)]:
        room = np.zeros(count + 300, dtype)
        fill(KEY, 0, first, room[150 : 150 + count])
        assert np.flatnonzero(room).tolist() == list(range(150, 150 + count))


def test_a_single_uniform_is_that_of_the_stretch():
    singles = [noise.uniform_at(KEY, 0, place) for place in range(2**34 - 5, 2**34 + 5)]
    assert singles == drawn(noise.fill_uniforms, np.float64, 2**34 - 5, 10).tolist()


@pytest.mark.parametrize(("first", "count"), [(0, 1), (3, 5), (2**34 - 2, 8)])
def test_short_rows_made_side_by_side_equal_those_made_alone(first, count):
    keys = episode_keys(np.arange(77) << 31, Stream.TUNING, np.arange(77))
    for together, (fill, dtype) in zip((noise.lane_normals, noise.lane_uniforms), FILLS, strict=True):
        together(keys, 5, first, rows := np.empty((77, count), dtype))
        assert np.array_equal(rows, [drawn(fill, dtype, first, count, key, 5) for key in keys])

import pytest

from gpufeat.errors import GpufeatError
from gpufeat.settings import Settings

AUTOMATIC, GIVEN = Settings.of(), Settings.of(given_masks=True)
CORRECTED = Settings.of(given_masks=True, segment_missing=True)


def from_the_release(settings):
    stored = settings.to_dict()
    del stored["segmenter"], stored["segment_missing"]
    return Settings.from_dict(stored)


@pytest.mark.parametrize(
    ("recipe", "now", "then"),
    [
        ("full", "network", "contrast"),
        ("kruk2015", "contrast", "contrast"),
        ("jaworek2016", "region_growing", "region_growing"),
    ],
)
def test_a_file_without_a_segmenter_means_the_one_that_made_it(recipe, now, then):
    settings = Settings.of(recipe, segmenter=None)
    assert (settings.segmenter, from_the_release(settings).segmenter) == (now, then)
    assert Settings.from_dict(settings.to_dict()) == settings


def test_the_segmenter_differs_only_where_it_runs():
    assert AUTOMATIC.differences(from_the_release(AUTOMATIC)) == [
        "segmenter is network, not contrast"
    ]
    assert CORRECTED.differences(from_the_release(AUTOMATIC)) == [
        "segmenter is network, not contrast"
    ]
    assert not GIVEN.differences(from_the_release(GIVEN))


def test_corrected_outlines_count_as_automatic_ones():
    assert not CORRECTED.differences(AUTOMATIC) and not AUTOMATIC.differences(CORRECTED)
    assert CORRECTED.differences(GIVEN) == AUTOMATIC.differences(GIVEN) == ["masks is off, not on"]


@pytest.mark.parametrize(
    ("choices", "message"),
    [({"segmenter": "unet"}, "no segmenter 'unet'"), ({"segment_missing": True}, "no masks")],
)
def test_impossible_choices_are_refused(choices, message):
    with pytest.raises(GpufeatError, match=message):
        Settings.of(**choices)

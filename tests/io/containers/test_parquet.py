import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.containers.parquet import folder_label_columns, label_columns
from gpufeat.io.find import find_images
from gpufeat.io.mask_pairing import pair_masks
from tests.container_files import jpegs, pack
from tests.image_files import put

FILES = jpegs(3)
DATA = list(FILES.values())


def written(path, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=2)
    return path


def cells(paths, data=DATA):
    return [{"bytes": one, "path": path} for one, path in zip(data, paths, strict=True)]


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"image": cells(["/home/a.jpg", "C:\\b.jpg", "zip://d/c.jpg::s3://x/y.zip"])}, "a b c"),
        ({"image": cells([None] * 3), "id": [7, 8, 9], "image_id": ["a", "b", "c.l"]}, "a b c.l"),
        ({"image": cells(["image.jpg"] * 3), "id": [7, 8, 9]}, "7 8 9"),
        ({"image": cells(["a.jpg", "a.jpg", "b.jpg"])}, "a a b"),
        ({"image": cells(["a.jpg", None, "b.jpg"])}, "a train-000001 b"),
        ({"vector": [b"ab"] * 3, "jpg": DATA}, "train-000000 train-000001 train-000002"),
    ],
)
def test_ids(tmp_path, columns, ids):
    sources = find_images([written(tmp_path / "train.parquet", **columns)]).images
    assert [source.id for source in sources] == ids.split()
    assert [source.read() for source in sources] == DATA
    names = label_columns(tmp_path / "train.parquet")["image"]
    assert names.is_unique and list(names) == [source.member_name for source in sources]


def test_numbered_shards_of_two_splits_share_no_id(tmp_path):
    for split in ("test", "train"):
        (tmp_path / split).mkdir()
        written(tmp_path / split / "0000.parquet", image=DATA[:1])
    ids = [source.id for source in find_images([tmp_path]).images]
    assert ids == ["test-0000-000000", "train-0000-000000"]


def test_shards_of_one_name_in_two_folders_share_no_id(tmp_path):
    for folder, mask in zip(("a/train", "b/train"), DATA[1:], strict=True):
        (tmp_path / folder).mkdir(parents=True)
        written(tmp_path / folder / "data.parquet", image=DATA[:1], mask=[mask])
    images = find_images([tmp_path]).images
    assert [image.id for image in images] == ["a-train-data-000000", "b-train-data-000000"]
    assert [mask.read() for mask in pair_masks(images, tmp_path, images)] == DATA[1:]
    assert find_images([tmp_path / "a"]).images[0].id == "data-000000"


def test_rows_without_bytes_fail(tmp_path):
    image = [*cells(FILES, [None, *DATA[1:]])[:2], None]
    sources = find_images([written(tmp_path / "a.parquet", image=image)]).images
    assert ["no image bytes" in (source.problem or "") for source in sources] == [True, False, True]


def test_a_column_of_masks(tmp_path):
    path = written(tmp_path / "a.parquet", mask=cells([None] * 3, DATA[::-1]), photo=cells(FILES))
    found = find_images([path])
    assert found.passed_over == {"masks": 3}
    assert [mask.read() for mask in pair_masks(found.images, path, found.images)] == DATA[::-1]


def test_two_columns_of_photographs_are_not_guessed_between(tmp_path):
    (source,) = find_images([written(tmp_path / "a.parquet", left=DATA, right=DATA)]).images
    assert "left and right" in source.problem


def test_damage_fails_one_row_group(tmp_path):
    path = pack(tmp_path / "a.parquet", FILES, row_group_size=1, write_page_checksum=True)
    put(path, path.read_bytes().replace(DATA[1][-60:-40], bytes(20)))
    assert [bool(source.problem) for source in find_images([path]).images] == [False, True, False]


def test_labels_have_their_class_names(tmp_path):
    columns = {"label": [1, 0, -1], "age": [30, 40, 50], "embedding": [[0.5]] * 3}
    path = pack(tmp_path / "data/a.parquet", FILES, columns=columns, classes=["nevus", "melanoma"])
    assert label_columns(path).fillna("").to_dict("list") == {
        "image": list(FILES),
        "label": ["melanoma", "nevus", ""],
        "age": [30, 40, 50],
    }
    table = written(tmp_path / "table.parquet", id=["a"], label=[1])
    assert label_columns(table) is None
    assert list(folder_label_columns(tmp_path)["image"]) == [f"data/a.parquet/{n}" for n in FILES]
    assert find_images([tmp_path]).passed_over == {"not images": 1}
    with pytest.raises(GpufeatError, match="cannot be read"):
        label_columns(put(path, path.read_bytes()[:-9]))

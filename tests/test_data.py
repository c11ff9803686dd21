"""Readers, downloads and the decoded form."""

import gzip
import hashlib
import io
import os
import pickle
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import characters
from sim4c.data import archives, cifar10, glyphs, mini_imagenet, mnist, omniglot, tiny_imagenet
from sim4c.data.download import download
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.data.prepare import read_source
from sim4c.data.resize import resize
from sim4c.plan.config import Config
from sim4c.plan.errors import UserError
from sim4c.plan.meta_continual import TEST_CLASSES
from sim4c.plan.sources import Sources


def picture(size, shade, mode="L", kind="PNG"):
    file = io.BytesIO()
    Image.new("L", (size, size), shade).convert(mode).save(file, kind)
    return file.getvalue()


def write(path, files):
    """As a zip, a tar or a folder, by the path's name."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif path.suffix == ".gz":
        with tarfile.open(path, "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path.parent


@pytest.fixture
def drawings(monkeypatch):
    monkeypatch.setattr(omniglot, "DRAWINGS", {"background": 4, "evaluation": 2})
    places = [("background", "Greek"), ("background", "Latin"), ("evaluation", "Angelic")]
    return {
        f"images_{archive}/{alphabet}/character01/0001_0{drawing}.png": picture(105, 10 * place + drawing)
        for place, (archive, alphabet) in enumerate(places)
        for drawing in (1, 2)
    }


def test_omniglot_is_the_same_in_any_container_and_listing_order(drawings):
    strays = {"__MACOSX/images_background/Greek/character01/._0001_01.png": b"x", ".DS_Store": b"x"}
    backwards = dict(reversed(drawings.items())) | strays
    write("both/all.zip", drawings)
    forms = write("a/all.zip", drawings), write("b/all.tar.gz", backwards), write("both/unpacked", backwards)
    first, *others = map(omniglot.read, forms)
    assert {other.digest() for other in others} == {first.digest()}
    assert first.images[:, 0, 0, 0].tolist() == [1, 2, 11, 12, 21, 22]
    assert first.parts.tolist() == [TRAIN] * 4 + [TEST] * 2
    assert first.classes == ["Greek/character01", "Latin/character01", "Angelic/character01"]


def test_missing_truncated_and_wrong_data_are_named(drawings):
    name = next(iter(drawings))
    with pytest.raises(
        UserError, match=r"3 of the 4 drawings of images_background: put a complete images_background\.zip"
    ):
        omniglot.read(write("a/all.zip", dict(list(drawings.items())[1:])))
    with pytest.raises(UserError, match=f"{name} is not a readable image"):
        omniglot.read(write("b/all.zip", drawings | {name: b"<html>"}))
    for archive in ("c/all.zip", "d/all.tar.gz"):
        folder = write(archive, drawings)
        os.truncate(archive, os.path.getsize(archive) // 2)
        with pytest.raises(UserError, match=f"{archive} is truncated or damaged"):
            omniglot.read(folder)
    write("mine/omniglot/all.zip", drawings)
    with pytest.raises(UserError, match="mine/omniglot is not the official omniglot"):
        read_source(Sources(Config(data_dir="mine")).describe("omniglot"))


def test_archives_are_never_unpacked_and_have_a_size_limit(tmp_path, monkeypatch):
    folder = write("data/deep/evil.tar.gz", {"../escaped.txt": b"x" * 100})
    assert [file.content for file in archives.read_files(folder, r"(\w+)\.txt").values()] == [b"x" * 100]
    assert not list(tmp_path.rglob("escaped.txt"))
    monkeypatch.setattr(archives, "MAX_BYTES", 99)
    with pytest.raises(UserError, match="more than the limit"):
        archives.read_files(folder, r"(\w+)\.txt")


def test_mnist_compressed_or_not(monkeypatch):
    monkeypatch.setattr(mnist, "COUNTS", {"train": 2, "t10k": 1})
    files = {}
    for split, labels in (("train", [7, 3]), ("t10k", [5])):
        files[f"{split}-images-idx3-ubyte"] = bytes(16) + bytes(np.repeat(labels, 784).tolist())
        files[f"{split}-labels-idx1-ubyte"] = bytes(8) + bytes(labels)
    data = mnist.read(write("a/raw", files))
    assert data.labels.tolist() == data.images[:, 0, 27, 27].tolist() == [7, 3, 5]
    packed = {f"{name}.gz": gzip.compress(content) for name, content in files.items()}
    assert mnist.read(write("b/raw", packed)).digest() == data.digest()
    with pytest.raises(UserError, match=r"t10k-images-idx3-ubyte\.gz is truncated"):
        mnist.read(write("c/raw", packed | {"t10k-images-idx3-ubyte.gz": packed["t10k-images-idx3-ubyte.gz"][:20]}))


def test_cifar_from_official_batches_and_from_folders(monkeypatch):
    monkeypatch.setattr(cifar10, "COUNTS", {TRAIN: 5, TEST: 1})
    batches = {
        f"cifar-10-batches-py/{name}": pickle.dumps({"data": np.full((1, 3072), label, np.uint8), "labels": [label]}, 2)
        for label, name in enumerate(cifar10.BATCHES)
    }
    official = cifar10.read(write("a/cifar-10-python.tar.gz", batches))
    places = {f"{'test' if label == 5 else 'train'}/{cifar10.CLASSES[label]}/0": label for label in range(6)}
    copied = cifar10.read(
        write("b/x", {f"{place}.jpg": picture(32, label, "RGB", "JPEG") for place, label in places.items()})
    )
    for data, caveat in ((official, ""), (copied, "JPEG copy")):
        assert data.images[:, 2, 0, 0].tolist() == data.labels.tolist()
        assert (data.labels[data.parts == TEST].tolist(), data.caveat) == ([5], caveat)
    with pytest.raises(UserError, match=r"test_batch is not a pickle of plain arrays \(it asks for .*getcwd"):
        cifar10.read(write("c/x", batches | {"cifar-10-batches-py/test_batch": pickle.dumps(os.getcwd)}))


def test_tiny_imagenet_labels_its_validation_images_and_says_when_it_is_a_subset(monkeypatch):
    monkeypatch.setattr(tiny_imagenet, "CLASSES", 2)
    files = {
        "t/train/n02/images/n02_0.JPEG": picture(64, 200, "RGB", "JPEG"),
        "t/train/n01/images/n01_0.JPEG": picture(64, 100, "L", "JPEG"),
        "t/val/images/val_0.JPEG": picture(64, 200, "RGB", "JPEG"),
        "t/val/images/val_1.JPEG": picture(64, 100, "RGB", "JPEG"),
        "t/val/val_annotations.txt": b"val_0.JPEG\tn02\t0\r\nval_1.JPEG\tn01\t0\r\n",
    }
    data = tiny_imagenet.read(write("a/tiny.zip", files))
    assert data.labels.tolist() == (data.images[:, 1, 0, 0] // 100 - 1).tolist() == [0, 1, 1, 0]
    assert data.caveat == "subset of 4 images"


def test_mini_imagenet_is_the_same_from_pickles_class_folders_and_split_lists(monkeypatch):
    monkeypatch.setattr(mini_imagenet, "CLASSES", dict.fromkeys(mini_imagenet.CLASSES, 1))
    classes = {"train": "n00000003", "val": "n00000001", "test": "n00000002"}
    images = {(split, f"{name}{n}.png"): 10 * int(name[-1]) + n for split, name in classes.items() for n in (0, 1)}
    lists = {
        f"{s}.csv": f"filename,label\r\n{n}0.png,{n}\r\n{n}1.png,{n}\r\n".encode("utf-8-sig")
        for s, n in classes.items()
    }
    by_image = {
        f"{'train' if shade % 2 else 'test'}/{name[:9]}/{name}": picture(84, shade)
        for (_, name), shade in images.items()
    }
    forms = {
        "folders": {f"{split}/{name[:9]}/{name}": picture(84, shade) for (split, name), shade in images.items()},
        "flat": lists | {f"images/{name}": picture(200, shade) for (_, name), shade in images.items()},
        "regrouped": lists | by_image,
        "pickles": {
            f"mini-imagenet-cache-{split.replace('val', 'validation')}.pkl": pickle.dumps(
                {
                    "image_data": np.stack(
                        [np.full((84, 84, 3), images[split, f"{name}{n}.png"], np.uint8) for n in (1, 0)]
                    ),
                    "class_dict": {name: [1, 0]},
                },
                protocol=2,
            )
            for split, name in classes.items()
        },
    }
    read = [mini_imagenet.read(write(f"{name}/mini", files)) for name, files in forms.items()]
    assert len({data.digest() for data in read}) == 1
    assert (read[0].images[:, 0, 0, 0].tolist(), read[0].caveat) == ([30, 31, 10, 11, 20, 21], "subset of 6 images")
    for files, message in (
        (by_image, "splits images, not classes"),
        ({"mini-imagenet-cache-test.pkl": pickle.dumps(os.getcwd)}, "not a pickle of plain arrays"),
        ({"mini-imagenet-cache-test.pkl": b"<html>"}, "not a pickle of plain arrays"),
        ({"mini-imagenet-cache-test.pkl": pickle.dumps([1])}, "does not hold"),
        (lists, "has 0 / 0 / 0 of"),
    ):
        with pytest.raises(UserError, match=message):
            mini_imagenet.read(write(f"bad{len(list(Path().iterdir()))}/mini", files))


def test_data_without_a_fixed_digest_is_keyed_by_its_files_content():
    def key(folder, content):
        write(f"{folder}/cifar10/x", {"test_batch": content})
        return Sources(Config(data_dir=folder)).prepare("cifar10").key

    assert key("a", b"one") == key("b", b"one") != key("a", b"other")


@pytest.fixture
def server():
    Path("served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="served")) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_bad_download_is_named_and_not_kept_and_the_next_run_tries_again(server):
    url, md5, folder = f"{server}/set.zip", hashlib.md5(b"the data").hexdigest(), Path("downloads/set")
    for content, message in ((None, "could not download"), (b"<html>", "wrong checksum"), (b"the d", "wrong checksum")):
        if content:
            Path("served/set.zip").write_bytes(content)
        with pytest.raises(UserError, match=f"{message}.*put set.zip in DIR/set/"):
            download(url, md5, folder)
        assert not [path for path in folder.parent.rglob("*") if path.is_file()]
    Path("served/set.zip").write_bytes(b"the data")
    download(url, md5, folder)
    Path("served/set.zip").unlink()
    download(url, md5, folder)
    assert (folder / "set.zip").read_bytes() == b"the data"


def test_a_pickle_without_a_checksum_is_kept_only_if_it_is_whole(server):
    whole, folder = pickle.dumps({"image_data": np.zeros(99)}, protocol=2), Path("downloads/set")
    for content in (b"<html>", whole[:-50]):
        Path("served/set.pkl").write_bytes(content)
        with pytest.raises(UserError, match=r"set\.pkl is not a pickle"):
            download(f"{server}/set.pkl", "", folder)
        assert not list(folder.iterdir())
    Path("served/set.pkl").write_bytes(whole)
    download(f"{server}/set.pkl", "", folder)
    assert (folder / "set.pkl").read_bytes() == whole


def test_missing_data_is_downloaded_and_decoded(server, drawings):
    expected = omniglot.read(write("served/images_background.zip", drawings)).digest()
    source = Sources(Config(data_mirror=server)).describe("omniglot")
    md5 = hashlib.md5(Path("served/images_background.zip").read_bytes()).hexdigest()
    source |= {"downloads": {next(iter(source["downloads"])): md5}, "digest": expected}
    assert read_source(source).digest() == expected


@pytest.mark.parametrize("one_bit", [False, True])
def test_a_saved_set_comes_back_whole_and_always_has_the_same_bytes(one_bit):
    data = characters()
    data = ImageSet((data.images > 99) * np.uint8(255), data.labels, data.parts, data.classes)
    data.save(Path("a"), one_bit=one_bit)
    ImageSet.load(Path("a")).save(Path("b"), one_bit=one_bit)
    assert ImageSet.load(Path("b")).digest() == data.digest()
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_resizing_to_the_ink_ignores_where_it_is_on_the_page():
    page = np.full((1, 1, 105, 105), 255, np.uint8)
    blank = resize(page, 28, "ink")
    page[..., 5:30, 8:11] = page[..., 5:8, 8:20] = 0
    assert (resize(page, 28, "ink") == resize(np.roll(page, (40, 50), (2, 3)), 28, "ink")).all()
    assert resize(page, 28, "ink").min() < 50 < blank.min()
    expected = np.asarray(Image.fromarray(page[0, 0]).resize((28, 28), Image.Resampling.LANCZOS))
    assert np.abs(resize(page, 28, "lanczos")[0, 0] - expected.astype(int)).max() <= 1


def test_glyphs_are_repeatable_varied_and_split_by_script():
    data = glyphs.read()
    assert data.digest() == glyphs.read().digest()
    assert len({image.tobytes() for image in data.images}) == 20 * len(data.classes)
    trained, tested = ({data.classes[label] for label in data.labels[data.parts == part]} for part in (TRAIN, TEST))
    assert len(tested) >= TEST_CLASSES["glyphs"]
    assert not {name.split("/")[0] for name in trained} & {name.split("/")[0] for name in tested}

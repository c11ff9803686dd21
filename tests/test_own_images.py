"""Folders of images as people save them, and their splits."""

import os
import shutil
import struct
import unicodedata
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from helpers import image_folder
from sim4c.data import own_images
from sim4c.data.own_images import load_picture
from sim4c.plan import image_folders, own_source
from sim4c.plan.config import load_config
from sim4c.plan.errors import UserError
from sim4c.plan.image_folders import labelled_pictures
from sim4c.plan.own_split import split
from sim4c.plan.workflow import Plan


def letter():
    pixels = np.full((120, 180), 255, np.uint8)
    pixels[15:105, 30:60], pixels[15:45, 60:150] = 0, 100
    return Image.fromarray(pixels)


def turned(transpose, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return letter().transpose(transpose), {"exif": exif}


def on_glass():
    """Black everywhere, with the drawing in the alpha channel alone."""
    image = Image.new("RGBA", letter().size)
    image.putalpha(Image.fromarray(~np.asarray(letter())))
    return image


def with_clear_index():
    image = Image.fromarray((np.asarray(letter()) // 100).astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 100, 100, 100, 255, 0, 0])
    return image, {"transparency": 2}


FORMS = {
    "upper.PNG": (letter(), {}),
    "large.png": (letter().resize((1800, 1200), Image.Resampling.NEAREST), {}),
    "large.jpeg": (letter().resize((3600, 2400), Image.Resampling.NEAREST), {}),
    "colour.bmp": (letter().convert("RGB"), {}),
    "palette.gif": (letter().convert("P"), {}),
    "lossless.webp": (letter(), {"lossless": True}),
    "cmyk.jpg": (letter().convert("CMYK"), {"quality": 95}),
    "cmyk.tif": (letter().convert("CMYK"), {}),
    "deep.png": (Image.fromarray(np.asarray(letter()).astype(np.uint16) * 257), {}),
    "alpha.png": (on_glass(), {}),
    "grey-alpha.png": (on_glass().convert("LA"), {}),
    "index.gif": with_clear_index(),
    "sideways.jpg": turned(Image.Transpose.ROTATE_90, 6),
    "mirrored.png": turned(Image.Transpose.FLIP_LEFT_RIGHT, 2),
    "sideways.tiff": turned(Image.Transpose.ROTATE_270, 8),
    "misnamed.jpg": (letter(), {"format": "PNG"}),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("channels", [1, 3])
def test_any_form_gives_the_same_pixels(name, channels):
    letter().save("clean.png")
    FORMS[name][0].save(name, **FORMS[name][1])
    clean, other = (load_picture(Path(file), channels, 28, "lanczos").astype(int) for file in ("clean.png", name))
    assert np.abs(clean - other).max() <= 4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_even_beside_a_malformed_tag(orientation):
    tags = struct.pack("<HHIHHHHI4s", 0x0112, 3, 1, orientation, 0, 0x011A, 2, 3, b"72")
    letter().save("odd.png", exif=b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + b"\0" * 4)
    image = letter()
    image.getexif()[0x0112] = orientation
    ImageOps.exif_transpose(image).save("upright.png", exif=b"")
    assert np.array_equal(*(load_picture(Path(file), 1, 28, "lanczos") for file in ("odd.png", "upright.png")))


def read(folder, by="image", seed=0, equal=False):
    return own_images.read(Path(folder), by=by, seed=seed, equal=equal, channels=1, size=8, how="lanczos")


def test_stray_files_letter_case_and_spelling_change_nothing():
    names = ["café", "=1+1", "a, b", "猫"]
    messy = image_folder("messy", [unicodedata.normalize("NFD", name) for name in names])
    for stray in (".DS_Store", "Thumbs.db", "猫/._image0.png", "猫/desktop.ini", "猫/notes.txt", "__MACOSX/x/a.png"):
        (messy / stray).parent.mkdir(parents=True, exist_ok=True)
        (messy / stray).write_bytes(b"\0\5\x16\7")
    shutil.copytree(messy / "a, b", messy / "a, b/.ipynb_checkpoints")
    (messy / "empty").mkdir()
    (messy / "猫/loop").symlink_to(messy.resolve())
    (messy / "猫/image1.png").rename(messy / "猫/IMAGE1.PNG")
    (messy / "猫/image4.png").rename(messy / "猫/image4")
    assert read(messy).digest() == read(image_folder("clean", names)).digest()
    assert read(messy).classes == sorted(names)


def test_a_class_name_that_is_no_text_is_spelled_out():
    assert read(image_folder("old", [os.fsdecode(b"caf\xe9"), "b"])).classes == ["b", r"caf\xe9"]


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a/empty.jpg", b"", "empty.jpg is not a readable image"),
        ("a/phone.HEIC", b"\0\0\0\x18ftypheic", "phone.HEIC is not a readable image: save it as PNG or JPEG"),
        ("a/cut.png", None, "cut.png is not a readable image"),
        ("a/huge.png", huge_png(), "huge.png has more than the limit of 250 million pixels"),
        ("loose.png", None, "loose.png is in no class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(name, content, message):
    folder = image_folder("images", ["a", "b"])
    (folder / name).write_bytes((folder / "a/image0.png").read_bytes()[:200] if content is None else content)
    with pytest.raises(UserError, match=message):
        read(folder)


def parts(folder, by, seed=0):
    return {
        (each.label, each.path.name): each.part
        for images in split(labelled_pictures(folder), by, seed, "x").values()
        for each in images
    }


def test_a_seeded_split_is_by_class_or_by_image():
    folder = image_folder("images", [f"class{n}" for n in range(10)], each=10)
    by_class, by_image = parts(folder, "class"), parts(folder, "image")
    assert Counter(part for _, part in {(label, part) for (label, _), part in by_class.items()}) == {
        "train": 6,
        "validation": 2,
        "test": 2,
    }
    assert Counter(part for (label, _), part in by_image.items() if label == "class3") == {
        "train": 7,
        "validation": 1,
        "test": 2,
    }
    assert parts(folder, "class", 1) != by_class == parts(shutil.copytree(folder, Path("copy")), "class")
    assert parts(folder, "image", 1) != by_image


def test_the_users_own_split_is_kept_where_it_is_of_the_right_kind():
    image_folder("by_class/Train", list("abcd")), image_folder("by_class/test", list("ef"))
    assert {label for (label, _), part in parts(Path("by_class"), "class").items() if part == "test"} == {"e", "f"}
    assert {label for (label, _), part in parts(Path("by_class"), "image").items() if part == "test"} == set("abcdef")
    image_folder("by_image/train", list("abcde")), image_folder("by_image/val", list("abcde"), each=2)
    classes = split(labelled_pictures(Path("by_image")), "image", 0, "x")
    assert {each.path.parts[1] for images in classes.values() for each in images if each.part == "test"} == {"val"}
    assert all(
        len({each.part for each in images}) == 1
        for images in split(labelled_pictures(Path("by_image")), "class", 0, "x").values()
    )
    image_folder("by_image/train", ["z"])
    with pytest.raises(UserError, match="class 'z' is only in train"):
        parts(Path("by_image"), "image")
    assert {each.label for each in labelled_pictures(image_folder("vehicles", ["train", "test"]))} == {"train", "test"}


def plan(study, method, **settings):
    experiment = {"datasets": ["mine"], "methods": [method], "settings": settings}
    return Plan(
        load_config({"own_data": {"mine": "images"}, "experiments": "x", study: {"experiments": {"x": experiment}}})
    )


def test_a_folder_that_does_not_fit_is_refused_before_any_job(monkeypatch):
    image_folder("images", list("abcde"), each=4)
    for study, method, settings, message in (
        ("few_shot", "maml", {}, "5 ways need as many classes, but its train part has 3"),
        ("meta_continual", "sim4c", {"shots": 4}, "should be less than 4"),
        ("meta_continual", "anml", {"inner_steps": 5}, "too few images for inner_steps; the nearest is 4"),
        ("replay", "er", {"tasks": 6}, "the nearest is 5"),
    ):
        with pytest.raises(UserError, match=message):
            plan(study, method, **settings)
    with pytest.raises(UserError, match="no experiment uses it"):
        Plan(load_config({"own_data": {"mine": "images"}}))
    monkeypatch.setattr(own_source, "MAX_DECODED_BYTES", 1000)
    with pytest.raises(UserError, match="20 images at image_size=32 pass the limit"):
        plan("replay", "er")
    monkeypatch.setattr(image_folders, "MAX_IMAGES", 19)
    with pytest.raises(UserError, match="more than the limit of 19 images"):
        plan("replay", "er")


def test_only_a_change_to_the_images_runs_the_jobs_again():
    folder = image_folder("images", list("abcde"))
    before = plan("replay", "er").jobs.keys()
    (folder / "Thumbs.db").write_text("x")
    os.utime(folder / "a/image0.png", (1, 1))
    assert plan("replay", "er").jobs.keys() == before
    shutil.copy(folder / "b/image0.png", folder / "a/image0.png")
    assert not plan("replay", "er").jobs.keys() & before

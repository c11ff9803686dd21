"""`sim4c learn` and `sim4c predict`."""

import csv
import sys
from pathlib import Path

import torch
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from sim4c.data.own_images import check_headers
from sim4c.learner.model import BATCH, Model
from sim4c.plan.errors import UserError
from sim4c.plan.image_folders import as_text, image_files, labelled_pictures
from sim4c.plan.spreadsheet import as_cell


def learn(folder: Path, file: Path, preset: str | None, dataset: str | None, data_dir: str | None) -> str:
    """The file changes once, at the end, and only if every image could be read."""
    found = labelled_pictures(folder)
    pictures = [picture for picture in found if picture.part in ("", "train")]
    check_headers([picture.path for picture in pictures])
    torch.set_num_threads(1)
    file = file.resolve()
    with FileLock(file.with_name(f".{file.name}.lock")):
        if file.exists():
            model = Model.load(file)
            own_preset, _, own_dataset = model.recipe.origin.partition(" ")
            if (preset or own_preset, dataset or own_dataset) != (own_preset, own_dataset):
                raise UserError(
                    f"{file} is built on the {own_preset} preset's trunk for {own_dataset}, which it has to keep: "
                    "leave out --preset and --dataset, or name a new file"
                )
        else:
            from sim4c.learner.trunk import empty_model  # Only a new model needs the planner.

            given = {"preset": preset, "data_dir": data_dir}
            model = empty_model({name: value for name, value in given.items() if value}, dataset)
        shown = track(
            pictures, "Learning", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        )
        new = model.learn(shown, {picture.label for picture in pictures})
        model.save(file)
    known = f" ({len(pictures) - new} were known already)" * (new < len(pictures))
    known += f", and left out {len(found) - len(pictures)} validation and test images" * (len(pictures) < len(found))
    return f"Learned {new} images{known}. {file} has {len(model.classes)} classes from {len(model.learned)} images."


def predict(paths: list[Path], file: Path) -> None:
    """An unreadable image is named, and the others are still labelled."""
    torch.set_num_threads(1)
    model = Model.load(file)
    files = [each for path in paths for each in (image_files(path) if path.is_dir() else [path])]
    table, unread = csv.writer(sys.stdout, lineterminator="\n"), 0
    table.writerow(["path", "label", "confidence"])
    for start in range(0, len(files), BATCH):
        images = []
        for path in files[start : start + BATCH]:
            try:
                images.append((path, model.pixels(path)))
            except UserError as error:
                print(f"sim4c: {error}", file=sys.stderr)
                unread += 1
        predictions = model.predict(image for _, image in images) if images else []
        for (path, _), (label, confidence) in zip(images, predictions, strict=True):
            # As it is on disk, and so not normalised, unless it is no text.
            name = str(path) if str(path).isprintable() else as_text(path)
            table.writerow([as_cell(name), as_cell(label), f"{confidence:.3f}"])
    if unread:
        raise UserError(f"{unread} of {len(files)} images could not be read")

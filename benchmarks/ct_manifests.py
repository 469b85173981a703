"""Manifests for the public CT sets, which come without any, written to a scratch folder."""

from pathlib import Path

import pandas as pd

from benchmarks.harness import DATA

LIDC = DATA / "ct" / "lidc_nodules"
LUNA = DATA / "ct" / "luna16_patches"


def lidc_nodules() -> pd.DataFrame:
    """The nodules that have an image. The label is the radiologists' vote, 1 for malignant."""
    table = pd.read_excel(LIDC / "MetadatabyNoduleMaxVoting.xlsx", engine="calamine")
    names = table["patient_id"] + "_R_" + table["nodule_id"].astype(str) + ".nii.gz"
    nodules = pd.DataFrame(
        {
            "image": [(LIDC / "image" / name).resolve() for name in names],
            "mask": [(LIDC / "nodule_mask" / name).resolve() for name in names],
            "patient": table["patient_id"],
            "label": table["Diagnosis_value"],
        }
    )
    return nodules[nodules["image"].map(Path.exists)].reset_index(drop=True)


def lidc_manifest(folder: Path, *, masks: bool) -> Path:
    path = folder / ("lidc_masks_manifest.csv" if masks else "lidc_manifest.csv")
    lidc_nodules().drop(columns=[] if masks else ["mask"]).to_csv(path, index=False)
    return path


def luna_manifest(folder: Path) -> Path:
    """The label is 1 for a nodule, and 0 for another candidate."""
    patches = pd.read_csv(LUNA / "testdatalabels.txt", sep=" ", names=["image", "label"])
    patches["image"] = [(LUNA / name).resolve() for name in patches["image"]]
    path = folder / "luna_manifest.csv"
    patches.to_csv(path, index=False)
    return path

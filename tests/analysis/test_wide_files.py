"""Files with one row a person, as the 617 public participants are published."""

import csv

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from analysis.data import load
from tests.analysis.trial_files import refusal, rows_of, text, workbook


def write_wide(folder, **edits):
    files = {
        "choice_3": '"Choice_1","Choice_2","Choice_3"\n"Subj_1",1,2,3\n"Subj_2",4,4,NA\n',
        "wi_3": '"Wins_1","Wins_2","Wins_3"\n"Subj_2",50,50,NA\n"Subj_1",100,100,50\n',
        "lo_3": '"Losses_1","Losses_2","Losses_3"\n"Subj_1",0,-1250,0\n"Subj_2",0,-250,NA\n',
        "index_3": '"Subj","Study"\n"1","North"\n"2","South"\n',
    }
    for name, content in files.items():
        (folder / f"{name}.csv").write_text(content.replace(*edits.get(name, ("", ""))))
    return folder


def test_wide_files_are_matched_by_person(tmp_path):
    data = load(write_wide(tmp_path))
    assert rows_of(data) == [
        ["n3-1", 1, "A", 100],
        ["n3-1", 2, "B", -1150],
        ["n3-1", 3, "C", 50],
        ["n3-2", 1, "D", 50],
        ["n3-2", 2, "D", -200],
    ]
    assert data.participants["study"].tolist() == ["North", "South"]
    assert_frame_equal(load(*tmp_path.iterdir()).trials, data.trials)


def test_one_wide_sheet_is_read(read):
    data = read("id,deck1,deck2,deck3,net1,net2,net3\nx,A,B,D,1,2,3\n")
    assert rows_of(data) == [["x", 1, "A", 1], ["x", 2, "B", 2], ["x", 3, "D", 3]]


def test_problems_in_wide_files_name_the_users_own_cell(tmp_path):
    message = refusal(load, write_wide(tmp_path, lo_3=("-250", "oops")))
    assert 'lo_3.csv, row 3, column "Losses_2": found "oops"' in message
    assert 'no row for person "2"' in refusal(load, write_wide(tmp_path, wi_3=("j_2", "j_3")))
    (tmp_path / "wi_3.csv").unlink()
    assert "wi_ and lo_" in refusal(load, tmp_path / "choice_3.csv")


def resave(file, folder, form):
    """As a spreadsheet does: no quotes, and the short header padded at its end."""
    rows = list(csv.reader(file.read_text().splitlines()))
    rows[0] += [""] * (len(rows[1]) - len(rows[0]))
    if form == "xlsx":
        typed = [[int(c) if c.lstrip("-").isdigit() else c for c in row] for row in rows]
        workbook(folder / f"{file.stem}.xlsx", Sheet1=typed)
    else:
        (folder / file.name).write_text(text(rows, ";"), "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize("form", ["folder", "named", "semicolons", "xlsx"])
def test_published_wide_files_equal_the_long_table(reference_data, tmp_path, form):
    published = reference_data / "steingroever2015"
    sources = {"folder": [published], "named": published.glob("choice_*")}.get(form, [tmp_path])
    if sources == [tmp_path]:
        for file in published.glob("*_*.csv"):
            resave(file, tmp_path, form)
    wide, long = load(*sources), load(published / "long.csv")
    assert (len(wide.participants), len(wide.trials)) == (617, 66_525)
    assert_frame_equal(wide.trials, long.trials)
    assert_frame_equal(wide.participants, long.participants)
    assert wide.cells == long.cells
    key, plain = ["participant", "trial"], pd.read_csv(published / "long.csv")
    assert_frame_equal(
        long.trials[plain.columns].sort_values(key, ignore_index=True),
        plain.sort_values(key, ignore_index=True),
    )


def test_a_column_named_for_wide_files_must_be_there(tmp_path):
    assert "Who" in refusal(load, write_wide(tmp_path), columns={"participant": "Who"})


def test_rows_are_picked_from_whichever_set_of_files_has_them(reference_data):
    published = reference_data / "steingroever2015"
    assert len(load(published, rows={"study": "Wood"}).included) == 153
    assert "Check --rows" in refusal(load, published, rows={"study": "Nobody"})

import html
import json
import re
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from support.images import render_cut_off_frame, render_empty_frame

import irisedge
from irisedge.inference.loader import DEFAULT_MODEL_DIRECTORY
from irisedge.inference.manifest import read_manifest, write_manifest
from irisedge.vision.pipeline import MODEL_SPECS
from irisedge_tools.datasets.dataset import open_dataset
from irisedge_tools.datasets.labels import write_label_table
from irisedge_tools.evaluation import cases
from irisedge_tools.evaluation.rates import compute_rates
from irisedge_tools.evaluation.scoring import score_case
from irisedge_tools.evaluation.summary import summarize_results


@pytest.fixture
def run_evaluate(run_tools, tmp_path):
    def run_command(*arguments):
        result = run_tools("evaluate", *arguments, "--out", tmp_path)
        return json.loads((tmp_path / "report.json").read_text()), (tmp_path / "report.html").read_text(), result.stdout

    return run_command


@pytest.fixture
def int8_directory(tmp_path):
    """The shipped models without their float weights."""
    return shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "int8", ignore=shutil.ignore_patterns("*.pt"))


@pytest.fixture(scope="module")
def first_cases(dataset_path):
    dataset = open_dataset(dataset_path)
    return list(cases.generate_cases(dataset._replace(labels=dataset.labels[:5]), "auto", np.random.default_rng(0)))


def get_counts(summary):
    return {rate["name"]: (rate["count"], rate["total"]) for rate in summary["rates"]}


def list_gallery_sources(page):
    return [html.unescape(source) for source in re.findall(r"<figcaption><code>(.*?)</code>", page)]


def test_evaluate_writes_metrics_rows_and_escaped_page(run_evaluate, dataset_path):
    report, page, _ = run_evaluate(dataset_path)
    for precision in ("int8", "float"):
        summary = report[precision]
        assert summary["eyes"]["all"]["upper"]["accuracy"] >= 90
        assert {rate["model"] for rate in summary["rates"] if rate["total"]} == {*MODEL_SPECS, "device"}
        kinds = {row["kind"]: row["synthetic"] for row in summary["gate"]["by_kind"]}
        assert kinds.items() >= {"empty": False, "cut": True, "averted, warped": True}.items()
        assert sum(summary["lid_curves"]["upper"]["by_ter"]["images"]) == 20
        real_paths = [Path(row["image"]) for row in summary["images"] if not row["synthetic"]]
        assert sorted(real_paths) == sorted(dataset_path.rglob("*.png"))
    assert report["error_discard"]["pair_count"] == 40
    assert "&lt;b&gt;camera" in page
    assert "<b>" not in page
    assert page.count("data:image/svg") == 3
    sources = list_gallery_sources(page)
    assert len(sources) >= 12
    assert [source for source in sources if not Path(source.rpartition("made from ")[2]).is_file()] == []


def test_evaluate_with_faces_and_blind_finder_shows_both_sets(run_evaluate, face_dataset_path, int8_directory):
    entries = read_manifest(int8_directory)
    write_manifest(int8_directory, entries | {"finder": msgspec.structs.replace(entries["finder"], threshold=1.0)})
    report, _, output = run_evaluate(face_dataset_path, "--compare", int8_directory)
    counts = get_counts(report["int8"])
    assert counts["eyes found in faces"] == (4, 4)
    assert counts["circles right"] == (4, 4)
    assert counts["good accepted"] == (5, 5)
    found_count, _ = get_counts(report["compare"]["int8"])["eyes found in faces"]
    assert found_count < 4
    assert re.search(rf"eyes found in faces +100.0 % \(4/4\) +\S+ % \({found_count}/4\)", output)
    assert "float" not in report["compare"]
    assert "skipped: B: no float weights" in output


def test_evaluate_with_circle_labels_ranks_cases_by_circle_error(run_evaluate, dataset_path, int8_directory, tmp_path):
    directory = shutil.copytree(dataset_path, tmp_path / "circles")
    labels = []
    for index, label in enumerate(open_dataset(directory).labels):
        geometry = label.geometry._replace(upper_lid=None, lower_lid=None)
        labels.append(label._replace(geometry=geometry.scale_and_translate(20 if index == 17 else 0, 0, 1)))
    write_label_table(directory, labels)
    report, page, output = run_evaluate(directory, "--models", int8_directory)
    assert list_gallery_sources(page)[0] == str(labels[17].image_path)
    assert re.search("skipped: .*upper lid right", output)
    assert get_counts(report["rendered"])["upper lid right"][1] == cases.RENDERED_EYE_COUNT


@pytest.mark.parametrize("name", MODEL_SPECS)
def test_rates_of_model_with_constant_output_fall(pipeline, first_cases, name):
    model = pipeline.models[name]
    output = np.full(MODEL_SPECS[name].shapes[model.variant].output, -0.5)
    broken_pipeline = irisedge.Pipeline({**pipeline.models, name: model._replace(network=lambda image: output)})

    def list_percentages(tested_pipeline):
        rates = compute_rates([score_case(tested_pipeline, case)[0] for case in first_cases])
        return np.array([rate.percent for rate in rates if rate.model == name], float)

    assert np.nanmax(list_percentages(pipeline) - list_percentages(broken_pipeline)) >= 50


def test_trade_off_curve_counts_sieve_rejections_at_every_threshold(pipeline):
    origin = cases.Origin("dataset", Path("image.png"), "good", False)
    strict_sieve = pipeline.models["sieve"]._replace(threshold=1.1)
    strict_pipeline = irisedge.Pipeline({**pipeline.models, "sieve": strict_sieve})
    frames = (render_cut_off_frame(), render_empty_frame())
    results = [score_case(strict_pipeline, cases.FrameCase(origin, gray, True))[0] for gray in frames]
    curve = summarize_results(results, gate_threshold=0.31).gate.trade_off
    assert set(curve.good_rejected) == {100}
    assert 0.31 in curve.threshold

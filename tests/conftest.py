"""Fits that many tests read. Tests must not change these files."""

import pytest

import sbmlparam
from tests.support import ecoli_data


@pytest.fixture(scope="session")
def threonine(tmp_path_factory):
    return sbmlparam.fit("threonine", output=tmp_path_factory.mktemp("fit") / "threonine.xml")


@pytest.fixture(scope="session")
def core(tmp_path_factory):
    return sbmlparam.convert("textbook", tmp_path_factory.mktemp("fit") / "core.xml")


@pytest.fixture(scope="session")
def glucose(tmp_path_factory):
    output = tmp_path_factory.mktemp("fit") / "glucose.xml"
    return sbmlparam.fit("textbook", ecoli_data(), output, only_condition="glucose")


@pytest.fixture(scope="session")
def regulated(tmp_path_factory):
    output = tmp_path_factory.mktemp("fit") / "regulated.xml"
    return sbmlparam.convert("textbook", output, settings={"homeostasis": "on"})

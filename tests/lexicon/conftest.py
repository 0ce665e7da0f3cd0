import pytest

from tests.lexicon.tiny_wordnet import write_files
from textkin.io.wordnets import WordnetSources


@pytest.fixture(scope="session")
def wordnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordnet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        return WordnetSources.of([str(file) for file in write_files(folder).values()]).load()

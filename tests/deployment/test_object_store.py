"""Input and output on an S3-compatible server (moto) on loopback."""

import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs

import textkin

SECRET = "very-secret"


@pytest.fixture(scope="module")
def s3(sample):
    """Gives the address of a key in a bucket that holds the sample."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        query = f"scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}"
        store, _ = fs.FileSystem.from_uri(f"s3://key:{SECRET}@bucket?{query}&allow_bucket_creation=true")
        store.create_dir("bucket")
        for name, content in {"in/news.jsonl": sample.read_bytes(), "words.txt": b"central bank"}.items():
            with store.open_output_stream(f"bucket/{name}") as stream:
                stream.write(content)
        yield lambda key: f"s3a://key:{SECRET}@bucket/{key}?{query}"
        server.stop()


def test_a_nightly_job_lives_wholly_in_the_store(s3, sample, master):
    runs = f"runs-{bool(master)}"
    options = {"clusters": 9, "user_dict": s3("words.txt"), "previous": s3(runs), "master": master}
    first = textkin.cluster(s3("in"), output=s3(f"{runs}/1"), export=s3(f"{runs}.csv"), **options)
    second = textkin.cluster(s3("in/news.jsonl"), output=s3(f"{runs}/2"), min_df=3, **options)
    assert (first.counts["tokenized"], second.counts["tokenized"]) == (144, 0)
    assert "central bank" in second.vocabulary["term"].to_pylist()
    assert textkin.evaluate(second, truth=sample)["nmi"] > 0.9
    assert textkin.load(s3(f"{runs}/2")).predict(["the central bank raised rates"])["cluster"][0].as_py() >= 0
    assert SECRET.encode() not in second.folder.read_bytes("run.json")


def test_mistakes_in_the_store_are_named_without_the_secret(s3):
    with pytest.raises(textkin.InputError, match=r"^s3a://bucket/absent\.csv does not exist"):
        textkin.vectorize(s3("absent.csv"))
    with pytest.raises(textkin.InputError, match="new or empty folder"):
        textkin.vectorize(["a text"], output=s3("in"))
    textkin.vectorize(["a text"], output=s3("finished"))
    with pytest.raises(textkin.InputError, match="only on local folders"):
        textkin.vectorize(["a text"], output=s3("finished"), overwrite=True)


def test_chinese_names_and_a_word_list_behind_a_secret_carry_on(s3):
    texts = ["the central bank", "a central bank"]
    textkin.vectorize(texts, user_dict=s3("words.txt"), output=s3("每晚 运行/1"))
    run = textkin.vectorize([*texts, "rates"], previous=s3("每晚 运行"))
    assert (run.counts["reused"], run.vocabulary["term"].to_pylist()) == (2, ["central bank"])

"""Spark ignores a misspelt property, and YARN and Kubernetes are not at hand to show it."""

import pytest
from pyspark import SparkContext

DECLARATIONS = ("internal.config.package$", "deploy.yarn.config.package$", "deploy.k8s.Config$")
UNDECLARED = ("spark.master", "spark.executorEnv.", "spark.kubernetes.driverEnv.")


@pytest.mark.parametrize("manager", ["standalone", "yarn", "kubernetes"])
def test_spark_knows_every_property(spark_master, root, manager):
    spark = SparkContext.getOrCreate()._jvm.org.apache.spark
    for name in DECLARATIONS:
        spark.util.Utils.classForName(f"org.apache.spark.{name}", True, False)
    lines = (root / f"conf/{manager}.properties").read_text().splitlines()
    keys = [line.split()[0] for line in lines if not line.startswith(("#", *UNDECLARED))]
    unknown = [
        key for key in [*keys, "spark.driver.memmory"] if not spark.internal.config.ConfigEntry.findEntry(key)
    ]
    assert keys
    assert unknown == ["spark.driver.memmory"]

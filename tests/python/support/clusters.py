"""Ray and Spark on this machine: on loopback only, and reporting nothing to anyone."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

LOOPBACK = "127.0.0.1"


@contextmanager
def ray_cluster(cpus_per_node=2, **environment):
    """Two nodes. Gives the module, which must not be imported before: it reads variables then."""
    with tempfile.TemporaryDirectory() as home:  # a short path, for its sockets
        # Without this file Ray asks the clouds' metadata servers where it is, reporting or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or it reports that reporting is off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks for an outside address
        }
        with mock.patch.dict(os.environ, settings | environment):
            import ray
            from ray.cluster_utils import Cluster

            assert ray.util.get_node_ip_address() == LOOPBACK
            node = {"node_ip_address": LOOPBACK, "include_dashboard": False}
            cluster = Cluster()
            try:
                for _ in range(2):
                    cluster.add_node(num_cpus=cpus_per_node, **node)
                ray.init(address=cluster.address, _node_ip_address=LOOPBACK)
                yield ray
            finally:
                ray.shutdown()
                cluster.shutdown()


@contextmanager
def spark_session(cpus_per_task=1, **environment):
    """Two tasks at a time. `environment` is for the Python workers."""
    settings = {
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "PYSPARK_PYTHON": sys.executable,
    }
    options = {
        "spark.master": f"local[{2 * cpus_per_task}]",
        "spark.task.cpus": cpus_per_task,
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": False,
    } | {f"spark.executorEnv.{name}": value for name, value in environment.items()}

    with mock.patch.dict(os.environ, settings):
        from pyspark.sql import SparkSession

        with SparkSession.builder.config(map=options).getOrCreate() as session:
            yield session

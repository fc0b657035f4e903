"""Valid jobs, drawn at random from all that changes a pod's size or place."""

import json
import random
from pathlib import Path

import yaml

from spark_volcano._planner.inputs.arguments import KEY_OF_OPTION

K8S = "spark.kubernetes"
REQUIRED = ["--master", "k8s://http://127.0.0.1:1", "--conf", f"{K8S}.container.image=spark:test"]
_OPTION_OF_KEY = {key: option for option, key in KEY_OF_OPTION.items()}
_VARIABLE_OF_KEY = {
    "spark.driver.memory": "SPARK_DRIVER_MEMORY",
    "spark.executor.memory": "SPARK_EXECUTOR_MEMORY",
    "spark.executor.cores": "SPARK_EXECUTOR_CORES",
}


class Generator(random.Random):
    def __init__(self, seed: str, directory: Path, version: tuple[int, int]) -> None:
        super().__init__(seed)
        self.directory = directory
        self.version = version

    def job(self) -> tuple[list[str], dict[str, str]]:
        """Arguments and environment. Keys stand in several places, to try the precedence."""
        options = [["--deploy-mode", "cluster"]] if self.chance(0.75) else []
        env: dict[str, str] = {}
        files = {"spark-defaults.conf": "", "job.conf": "", "extra.conf": ""}
        for draw, share in ((self.fixed(), 1), (self.sizes(), 0.5), (self.sizes(), 0.2)):
            for key, value in draw.items():
                if share == 1 or (self.chance(share) and self.chance(0.5)):
                    options.append(self.as_option(key, value))
                elif key in _VARIABLE_OF_KEY and self.chance(0.3):
                    env[_VARIABLE_OF_KEY[key]] = value
                elif self.chance(share):
                    separator = self.choice([" ", "=", " = ", "\t", ": ", " \\\n    "])
                    files[self.choice(list(files))] += f"{key}{separator}{value} \n"
        paths = {name: self.write(name, text) for name, text in files.items()}
        if self.chance(0.5):
            options.append(["--properties-file", paths["job.conf"]])
        if self.version >= (4, 0) and self.chance(0.3):
            options.append(["--load-spark-defaults"])
        if self.version >= (4, 2) and self.chance(0.3):
            options.append(["--extra-properties-file", paths["extra.conf"]])
        self.shuffle(options)
        suffixes = ["jar", "py", "R"] if ["--deploy-mode", "cluster"] in options else ["jar", "py"]
        app = f"local:///opt/app.{self.choice(suffixes)}"
        main = ["--class", "org.example.App"] if app.endswith("jar") else []
        rest = ["--executor-memory", "77g"] if self.chance(0.2) else []
        return [*REQUIRED, *(word for each in options for word in each), *main, app, *rest], env

    def sizes(self) -> dict[str, str]:
        """Keys that are valid in any combination."""
        conf = {
            "spark.executor.instances": str(self.randint(1, 30)),
            "spark.executor.pyspark.memory": self.size(1, 3000, bare=True),
            "spark.dynamicAllocation.enabled": self.choice(["true", "false", "TRUE"]),
            "spark.dynamicAllocation.minExecutors": str(self.randint(0, 9)),
            "spark.dynamicAllocation.initialExecutors": str(self.randint(0, 20)),
            f"{K8S}.memoryOverheadFactor": self.factor(),
        }
        for role in ("driver", "executor"):
            conf |= {
                f"spark.{role}.memory": self.size(512, 70_000),
                f"spark.{role}.cores": str(self.randint(1, 8)),
                f"spark.{role}.memoryOverheadFactor": self.factor(),
                f"spark.{role}.minMemoryOverhead": self.size(1, 2000, bare=True),
                f"{K8S}.{role}.request.cores": self.choice(["0.25", "1500m", "3", "0.1", "7.5"]),
                f"{K8S}.{role}.limit.cores": self.choice(["8", "8500m", "16"]),
            }
            if self.chance(0.4):
                conf[f"spark.{role}.memoryOverhead"] = self.size(1, 5000, bare=True)
        return conf

    def fixed(self) -> dict[str, str]:
        """Keys that go together, or that name things."""
        groups = [
            {"spark.app.name": self.choice(["Nightly ETL (é)", "a" * 70, "x_1.y", "--x"])},
            {f"{K8S}.namespace": "team"},
            {f"{K8S}.node.selector.pool": "all"},
            {f"{K8S}.scheduler.name": "batch"},
            {f"{K8S}.resource.type": "python"},
            {f"{K8S}.container.image.pullPolicy": "Always"},
            {f"{K8S}.container.image.pullSecrets": "one,two"},
            {f"{K8S}.securityContext.allowPrivilegeEscalation": "true"},
            {"spark.volcano.queue": "etl", "spark.volcano.priorityClassName": "low"},
            {
                "spark.memory.offHeap.enabled": self.choice(["true", "true", "false"]),
                "spark.memory.offHeap.size": self.choice([self.size(1, 9000), "123456789"]),
            },
        ]
        conf = {}
        for role in ("driver", "executor"):
            volume = f"{K8S}.{role}.volumes.emptyDir.scratch"
            groups += [
                {f"{K8S}.{role}.node.selector.pool": role},
                {f"{K8S}.{role}.label.team": role},
                {f"{K8S}.{role}.annotation.note": "of {{APP_ID}}"},
                {f"{K8S}.{role}.annotation.scheduling.k8s.io/group-name": "mine"},
                {f"{K8S}.{role}.container.image": role + ":{{SPARK_VERSION}}"},
                {f"{K8S}.authenticate.{role}.serviceAccountName": role},
                {f"spark.volcano.{role}.tolerations": "spot=true:NoSchedule,gpu"},
                {f"{volume}.mount.path": "/scratch", f"{volume}.options.sizeLimit": "1Gi"},
                {
                    f"spark.{role}.resource.gpu.amount": str(self.randint(1, 4)),
                    f"spark.{role}.resource.gpu.vendor": "nvidia.com",
                    f"spark.{role}.resource.gpu.discoveryScript": "/opt/find-gpus.sh",
                },
            ]
            if self.chance(0.6):
                dump = self.choice([yaml.safe_dump, json.dumps])
                path = self.write(f"{role}-template", dump(self.template()))
                conf[f"{K8S}.{role}.podTemplateFile"] = path
                groups += [{f"{K8S}.{role}.podTemplateContainerName": self.choice(["c1", "none"])}]
        return conf | {k: v for group in groups if self.chance(0.25) for k, v in group.items()}

    def template(self) -> dict:
        inits = [self.container(f"i{n}") for n in range(self.randint(0, 3))]
        optional = {
            "containers": [self.container(f"c{n}") for n in range(self.randint(1, 3))],
            "initContainers": [each | self.some({"restartPolicy": "Always"}) for each in inits],
            "nodeSelector": {"pool": "own", "zone": "007"},
            "tolerations": [{"key": "own", "operator": "Exists"}],
            "priorityClassName": "own",
            "imagePullSecrets": [{"name": "own"}],
            "volumes": [{"name": "own", "configMap": {"name": "c", "defaultMode": 420}}],
            self.choice(["serviceAccount", "serviceAccountName"]): "own",
        }
        notes = {"note": "é 😀: {x}\nsecond line", "mode": "0644"}
        metadata = {"labels": {"team": "own", "on": "yes"}, "annotations": notes}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": self.some(metadata),
            "spec": {"enableServiceLinks": False} | self.some(optional, 0.7),
        }

    def container(self, name: str) -> dict:
        requests = {
            "cpu": self.choice(["100m", 0.5, 2, "6"]),
            "memory": self.choice(["64Mi", "1.5Gi", "200M", "20Gi", 1_000_000]),
            "ephemeral-storage": "1Gi",
        }
        limits = {"cpu": 12, "memory": "24Gi", "nvidia.com/gpu": 1}
        resources = {"requests": self.some(requests), "limits": self.some(limits, 0.3)}
        return {"name": name, "image": "helper:1", "resources": self.some(resources, 0.8)}

    def properties(self) -> str:
        """Text made of all that has a meaning in a properties file."""
        pieces = [*"ab=: \t\f#!é\n\n", "\r", "\r\n", "\\\n", "\\\\", "\\ ", "\\n", "\\=", "\\u0041"]
        return "".join(self.choices(pieces, k=self.randint(1, 60)))

    def size(self, least: int, most: int, *, bare: bool = False) -> str:
        mib = self.randint(least, most)
        gib = mib // 1024 + 1
        spellings = [f"{mib}m", f"{mib}MB", f"{gib}g", f"{gib}G", f"{mib * 1024 + 999}k"]
        spellings += [f"{gib}Gi", f"{mib}mib"] if self.version >= (4, 2) else []
        return self.choice([*spellings, f"{mib * 1024**2 + 1}b", *([str(mib)] if bare else [])])

    def factor(self) -> str:
        return str(self.randint(1, 150) / 100)

    def as_option(self, key: str, value: str) -> list[str]:
        forms = [["--conf", f"{key}={value}"], ["-c", f"{key}={value}"], [f"--conf={key}={value}"]]
        if option := _OPTION_OF_KEY.get(key):
            forms += [[option, value], [f"{option}={value}"]]
        return self.choice(forms)

    def some(self, entries: dict, share: float = 0.5) -> dict:
        return {key: value for key, value in entries.items() if self.chance(share)}

    def chance(self, share: float) -> bool:
        return self.random() < share

    def write(self, name: str, text: str) -> str:
        (self.directory / name).write_bytes(text.encode())
        return str(self.directory / name)

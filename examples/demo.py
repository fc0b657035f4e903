"""Two PySpark jobs on a node with room for one. `make demo` runs this on a cluster of its own."""

import subprocess
import sys
import threading

IN_IMAGE = "local:///opt/spark/examples/spark-volcano"


class Job:
    """A `spark-volcano submit`. Of the driver's log it shows only the result."""

    def __init__(self, name, script):
        command = ["spark-volcano", "submit", "--deploy-mode", "cluster", "--name", name]
        command += ["--conf", "spark.volcano.queue=etl", f"{IN_IMAGE}/{script}"]
        print(f"\n$ {' '.join(command)}", flush=True)
        self.name, self.log, self.progress = name, [], []
        self.changed = threading.Condition()
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.readers = [threading.Thread(target=read) for read in (self._stdout, self._stderr)]
        for reader in self.readers:
            reader.start()

    def _stdout(self):
        for line in self.process.stdout:
            self.log.append(line)
            if line.startswith("Result:"):
                self._show(line)

    def _stderr(self):
        for line in self.process.stderr:
            if not line.startswith(("Driver with", " ")):
                self._show(line)
            with self.changed:
                self.progress.append(line)
                self.changed.notify()

    def _show(self, line):
        print(f"{self.name:>6} | {line}", end="", flush=True)

    def wait_for(self, text):
        with self.changed:
            while self.process.poll() is None and not any(text in line for line in self.progress):
                self.changed.wait(0.5)

    def finish(self):
        for reader in self.readers:
            reader.join()
        if code := self.process.wait():
            print(*self.log[-40:], sep="", file=sys.stderr)
        return code


def show(*command):
    output = subprocess.run(command, capture_output=True, text=True, check=True)
    print(f"\n$ {' '.join(command)}\n{output.stdout}{output.stderr}", flush=True)


print("The node has 2 CPUs. Each job is a driver and two executors of 0.6 CPU.")
first = Job("first", "pi.py")
first.wait_for("gang bound")
second = Job("second", "word_count.py")
second.wait_for("queued in etl: ")
show("spark-volcano", "status")
codes = [first.finish(), second.finish()]
show("kubectl", "get", "pods,podgroups")
sys.exit(max(codes))

"""A command that runs until it is stopped, in a process of its own."""

import json
import signal
import subprocess
import sys
import threading


class Service:
    def __init__(self, site, *arguments, home=None):
        command = [*site.command_line(*arguments, "--json")[:-1], home or site.home]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen(command, **pipes)
        self.lines = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            if not line.startswith("Note: "):  # on stderr, where anything else is a fault
                self.lines.append(line)
            if '"attested"' not in line:
                # Not to sys.stdout, where it could land in the output of the `cli` fixture.
                print(self.process.pid, line, end="", file=sys.__stderr__)

    def events(self, kind):
        return [each for each in map(json.loads, list(self.lines)) if each["event"] == kind]

    def end(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        status = self.process.wait(60)
        self._reader.join()
        return status

    def close(self):
        self.end()
        self.process.stdout.close()

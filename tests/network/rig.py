"""Deploys scenarios on this machine's loopback, each party a real process running the real CLI."""

import json
import multiprocessing
import os
import random
import socket
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import whosaw
from whosaw.cli import main

SPECIMENS = Path(__file__).with_name("specimens.py")
LIMIT = 90  # seconds after which anything is taken to hang

# Forking from a server that has done the imports saves each party half a second.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [f"whosaw.{name}" for name in ("cli", "api.party", "api.running", "report.results")] + ["gmpy2"]
)
_SERIAL, _HELD = count(), []
_PORTS = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))  # none is ephemeral


def free_address(host="127.0.0.1"):
    """Bound and not listening, the port is refused to other test runs but open to a party."""
    for port in _PORTS:
        holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        try:
            holder.bind((host, port))
        except OSError:
            holder.close()
            continue
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        _HELD.append(holder)
        if len(_HELD) > 100:
            _HELD.pop(0).close()
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    raise OSError(f"no port is free on {host}")


def endpoint(address):
    host, _, port = address.rpartition(":")
    return host, int(port)


def wait_until(condition):
    deadline = time.monotonic() + LIMIT
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


def _command(folder, stem, arguments):
    os.chdir(folder)
    for descriptor, kind in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{stem}.{kind}", os.O_WRONLY), descriptor)
    sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w")
    main(arguments)


class Command:
    def __init__(self, folder, *arguments):
        stem = f"log-{next(_SERIAL)}"
        self._out, self._err = folder / f"{stem}.out", folder / f"{stem}.err"
        self._out.touch()
        self._err.touch()
        self.process = _PROCESSES.Process(
            target=_command, args=(folder, stem, list(map(str, arguments)))
        )
        self.process.start()

    @property
    def status(self):
        self.process.join(LIMIT)
        assert not self.process.is_alive(), f"it hangs:\n{self.err}"
        assert "Traceback" not in self.err, self.err
        return self.process.exitcode

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    @property
    def outputs(self):
        assert self.status == 0, self.err
        return json.loads(self.out)["outputs"]

    def refusal(self, status):
        assert self.status == status, self.err
        return self.err

    def kill(self):
        self.process.kill()
        self.process.join()


def toml(table):
    """Every key on one line, with tables inline."""
    return "".join(f"{json.dumps(key)} = {_inline(value)}\n" for key, value in table.items())


def _inline(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {_inline(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(value)


class Deployment:
    """Keys, data files and one scenario. Every party has an address unless it is given None."""

    def __init__(self, folder, protocol, parties, **settings):
        self.folder, self._commands, self.parties = folder, [], {}
        for name, entry in parties.items():
            whosaw.keygen(name, folder)
            entry = dict(entry) if isinstance(entry, dict) else {"data": entry}
            if "data" in entry:
                (folder / f"{name}.csv").write_text(f"{entry.pop('data')}\n")
            usual = {"role": "holder", "certificate": f"{name}.crt", "address": free_address()}
            self.parties[name] = usual | entry
        if protocol in ("braid", "volley", "haggle"):
            protocol = f"{SPECIMENS}:{protocol}"
        self.settings = {"protocol": protocol, "patience": 60, **settings}
        self.write("scenario.toml")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._commands:
            command.kill()

    def write(self, file, *, parties=None, **changes):
        entries = {name: {**p, **(parties or {}).get(name, {})} for name, p in self.parties.items()}
        (self.folder / file).write_text(toml(self.settings | changes | {"parties": entries}))
        return file

    def command(self, *arguments):
        self._commands.append(Command(self.folder, *arguments))
        return self._commands[-1]

    def start(self, name, *options, scenario="scenario.toml", out=None):
        holds = ["--holds", f"{name}.csv"] if (self.folder / f"{name}.csv").exists() else []
        place = [] if out is False else ["--out", out or name]
        return self.command("party", scenario, name, *holds, *place, "--json", *options)

    def start_all(self, *options):
        return {name: self.start(name, *options) for name in self.parties}

    def file(self, name, kind):
        return self.folder / name / f"{name}.{kind}"


def outputs(commands):
    return {name: command.outputs[name] for name, command in commands.items()}


class Relay:
    """Stands before a listening party, and cuts every link once `cut_at` bytes have passed.

    A cut closes the connections or, if `silently`, swallows what they carry. New ones work.
    """

    def __init__(self, address, *, cut_at=None, silently=False):
        self.inner, self.seen, self.cut = free_address(), bytearray(), False
        self._cut_at, self._silently = cut_at, silently
        self._listener, self._sockets = socket.create_server(endpoint(address)), []
        self._dead = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._shut([self._listener, *self._sockets])
        for connection in [self._listener, *self._sockets]:
            connection.close()

    def _shut(self, connections):
        for connection in connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(caller := self._listener.accept()[0])
                try:
                    self._sockets.append(callee := socket.create_connection(endpoint(self.inner)))
                except OSError:
                    caller.close()
                    continue
                for ends in ((caller, callee), (callee, caller)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and source not in self._dead:
                room = len(data) if self.cut or not self._cut_at else self._cut_at - len(self.seen)
                self.seen += data
                sink.sendall(data[: max(room, 0)])
                if room < len(data):
                    self.cut = True
                    self._dead.update(self._sockets)
                    self._shut([] if self._silently else list(self._dead))
        if source not in self._dead:
            self._shut([source, sink])

"""Installs the last commit both ways, outside the checkout, deletes the sources, and uses each binary.

To take minutes rather than a quarter of an hour, it starts from a copy of the dependencies that
`make build` has compiled, and leaves Rowgate's own crates unoptimised. It writes nothing to the checkout.
"""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CARGO_HOME = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
ARCHIVED = [
    "INSTALL.md",
    "host",
    "history.wasm",
    "scorers.wasm",
    "tools.wasm",
    "typed.wasm",
    "wit/plugin.wit",
    "completions/host.bash",
    "completions/_host",
    "completions/host.fish",
    "licenses/LICENSE-APACHE",
    "licenses/LICENSE-MIT",
    "licenses/THIRD-PARTY.txt",
]


def run(*command, cwd: Path, status: int = 0, **variables) -> str:
    print("$", *command, flush=True)
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    ran = subprocess.run(
        command, check=False, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert ran.returncode == status, f"exit status {ran.returncode}:\n{ran.stdout[-6000:]}"
    return ran.stdout


def prepare_builds(work: Path) -> None:
    """Cargo reads the config written here for a clone below `work`, and `cargo install` is pointed at it."""
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    workspace = json.loads(subprocess.check_output(command, cwd=ROOT))
    for built, copy in [
        (Path(workspace["build_directory"], "release"), "target/release"),
        (ROOT / "target/guests/release", "guests/release"),
        (ROOT / "target/guests/wasm32-wasip2/release", "guests/wasm32-wasip2/release"),
    ]:
        if built.exists():
            shutil.copytree(built, work / copy, ignore=shutil.ignore_patterns("rowgate[-_]*", "librowgate_*"))
    unoptimised = "".join(f"{crate['name']}.opt-level = 0\n" for crate in workspace["packages"])
    (work / ".cargo").mkdir()
    (work / ".cargo/config.toml").write_text(f"[profile.release.package]\n{unoptimised}")
    os.environ["CARGO_TARGET_DIR"] = os.environ["CARGO_BUILD_BUILD_DIR"] = str(work / "target")
    os.environ["ROWGATE_GUEST_TARGET_DIR"] = str(work / "guests")


def cargo_install(work: Path, source: Path, **options) -> str:
    settings = ["--force", "--root", work / "cargo", "--config", work / ".cargo/config.toml"]
    return run("cargo", "install", "--locked", "--git", source.as_uri(), "rowgate", *settings, cwd=work, **options)


def install_with_cargo(work: Path, source: Path) -> Path:
    log = cargo_install(work, source)
    # Cargo reads every Cargo.toml of the repository, and complains of one that is broken or has another's name.
    assert "skipping" not in log and "\nerror" not in log, log
    return work / "cargo/bin/host"


def install_without_tools(work: Path, source: Path) -> None:
    """Comes after the other builds, since a new LIBCLANG_PATH has cargo compile pg_query again."""
    tools = work / "tools"
    tools.mkdir()
    rustc = shutil.which("rustc")
    without_wasm = f'case "$*" in *target-libdir*wasm32*) echo /nowhere ;; *) exec "{rustc}" "$@" ;; esac'
    (tools / "rustc").write_text(f"#!/bin/sh\n{without_wasm}\n")
    (tools / "rustc").chmod(0o755)
    log = cargo_install(work, source, status=101, PATH=f"{tools}:{os.environ['PATH']}", LIBCLANG_PATH=tools)
    assert "rustup target add wasm32-wasip2" in log and "install libclang-dev" in log, log
    print(log)


def install_from_archive(work: Path, source: Path) -> Path:
    run("make", "dist", cwd=source)
    (archive,) = source.glob("dist/rowgate-*.tar.gz")
    checksum = f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    assert Path(f"{archive}.sha256").read_text() == checksum
    run("tar", "xzf", archive, cwd=work)
    unpacked = work / archive.name.removesuffix(".tar.gz")
    for name in ARCHIVED:
        contents = (unpacked / name).read_bytes()
        assert contents, name
        for private in [CARGO_HOME / "registry", work]:
            assert os.fsencode(private) not in contents, f"{name} names {private}"
    return unpacked / "host"


def ask_over_mcp(host: Path, directory: Path, flags: list[str], sql: str) -> list:
    command = [host, "run", "--plugin", "tools.wasm", *flags]
    print("$", *command, flush=True)
    with subprocess.Popen(command, cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        client = {"name": "install", "version": "1"}
        send(
            id=1,
            method="initialize",
            params={"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
        )
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "rowgate"
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "run_readonly_sql", "arguments": {"sql": sql}})
        result = json.loads(server.stdout.readline())["result"]
        server.stdin.close()
        assert server.wait() == 0
    assert not result.get("isError"), result
    return json.loads(result["content"][0]["text"])["rows"]


def use(host: Path, directory: Path) -> None:
    bob = ["--demo", "--user", "bob@acme.test"]
    assert ask_over_mcp(host, directory, bob, "select count(*) from tickets where status = 'open'") == [[3]]
    (directory / "empty.db").touch()
    assert ask_over_mcp(host, directory, ["--db", "sqlite:empty.db"], "select sqrt(16), median(2)") == [[4, 2]]
    assert " 0 failed, 0 error(s)" in run(host, "eval", "--demo", "--model", "reference", cwd=directory)


def main() -> None:
    for name in ["DATABASE_URL", "ACTING_USER", "JUDGE_MODEL", "MAKEFLAGS"]:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="rowgate-install-") as temporary:
        work = Path(temporary).resolve()
        os.environ["ROWGATE_CACHE_DIR"] = str(work / "cache")
        prepare_builds(work)
        # Cargo names its own copies after the repository, so this name tells them from any others.
        source = work / work.name
        run("git", "clone", "--quiet", ROOT.as_uri(), source, cwd=work)
        try:
            installed, unpacked = install_with_cargo(work, source), install_from_archive(work, source)
            install_without_tools(work, source)
        finally:
            for copy in [source, *CARGO_HOME.glob(f"git/*/{source.name}-*")]:
                shutil.rmtree(copy)
        shutil.rmtree(work / "target")

        use(unpacked, unpacked.parent)
        home = work / "home"
        home.mkdir()
        run(installed, "plugin", "export", "tools", cwd=home)
        use(installed, home)
        run(installed, "plugin", "new", "mine", cwd=home)
        guests = work / "guests"
        run(installed, "plugin", "build", "mine", cwd=home, CARGO_TARGET_DIR=guests, CARGO_BUILD_BUILD_DIR=guests)
        run(installed, "plugin", "test", "mine", cwd=home)
    print("Both ways of installing work.")


if __name__ == "__main__":
    main()

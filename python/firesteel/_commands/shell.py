"""Start Python with `spark` and `sc` ready. It takes the flags of firesteel-submit."""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    # With no prefix for options, argparse passes every flag through.
    parser.prefix_chars = "\0"
    parser.add_argument("flags", nargs="*", help="see firesteel-submit --help")
    parser.set_defaults(print_help=parser.print_help)


def run(options: argparse.Namespace) -> None:
    import code

    from firesteel import _native, _submit_args, conf
    from firesteel._alias import install

    if {"-h", "--help"} & set(options.flags):
        options.print_help()
        return
    conf._submitted = _submit_args.settings(options.flags)
    sys.path[0] = ""
    install()
    from firesteel import shell

    names = {"__name__": "__main__"} | {name: getattr(shell, name) for name in shell.__all__}
    if sys.stdin.isatty():
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        readline.parse_and_bind("tab: complete")
    banner = f"firesteel {_native.VERSION} on {shell.sc.master}. `spark` and `sc` are ready."
    if shell.sc.uiWebUrl:
        banner += f"\nThe web UI is at {shell.sc.uiWebUrl}"
    with shell.spark:
        code.interact(banner, local=names, exitmsg="")

"""The option that the commands which read a checkout's installer settings share."""

import click

trust_project_option = click.option(
    "--trust-project",
    is_flag=True,
    help="Let the checkout's own settings, such as its .npmrc, send variables of the environment to registries.",
)

"""gpufeat features"""

from typing import Annotated

import typer

from gpufeat.settings import RECIPES, Settings


def features(
    recipe: Annotated[
        str, typer.Option(metavar="|".join(RECIPES), help="List this recipe's columns.")
    ] = "full",
    features: Annotated[
        str | None, typer.Option(metavar="ks,glcm,...", help="List these families' columns.")
    ] = None,
) -> None:
    """List the table's columns and what each one means."""
    settings = Settings.of(recipe, features)

    from gpufeat.features import table_families

    families = table_families(settings).values()
    meanings = {name: text for family in families for name, text in family.columns.items()}
    width = max(map(len, meanings)) + 2
    typer.echo("\n".join(f"{name:{width}}{text}" for name, text in meanings.items()))

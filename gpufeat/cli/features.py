"""gpufeat features"""

from gpufeat.cli import options
from gpufeat.cli.output import echo
from gpufeat.settings import Settings


def features(
    recipe: options.Recipe = "full",
    features: options.Features = None,
) -> None:
    """List the table's columns and what each one means."""
    settings = Settings.of(recipe, features)

    from gpufeat.features import table_families

    families = table_families(settings).values()
    meanings = {name: text for family in families for name, text in family.columns.items()}
    width = max(map(len, meanings)) + 2
    echo("\n".join(f"{name:{width}}{text}" for name, text in meanings.items()))

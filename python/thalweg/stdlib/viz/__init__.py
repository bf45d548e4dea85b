"""Tables as widgets and plots. These need Panel and Bokeh: `pip install 'thalweg[viz]'`."""

from thalweg._table.display import plot, show

__all__ = ["plot", "show"]

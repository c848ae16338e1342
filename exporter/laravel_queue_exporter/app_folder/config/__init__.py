"""An app's configuration, read as Laravel would read it.

app = load_config(folder)
app.config                            # the AppConfig
evaluate(node, Scope(app.project, file))  # other PHP of the app, with its env() and config()
"""

from laravel_queue_exporter.app_folder.config.reader import load_config

__all__ = ["load_config"]

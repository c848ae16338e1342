"""An app's configuration, read as Laravel would read it.

app = load_config(folder)
app.config                            # the AppConfig
evaluate(node, Scope(app.project, file))  # other PHP of the app, with its env() and config()
"""

from laravel_queue_exporter.app_folder.config.reader import App, load_config, read_app_config

__all__ = ["App", "load_config", "read_app_config"]

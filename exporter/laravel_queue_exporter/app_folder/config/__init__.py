"""An app's configuration, read as Laravel would read it.

app = read_app(folder)
app.config                            # the AppConfig
evaluate(node, Scope(app.project, file))  # other PHP of the app, with its env() and config()
"""

from laravel_queue_exporter.app_folder.config.reader import App, read_app, read_app_config

__all__ = ["App", "read_app", "read_app_config"]

"""What the menus and buttons do. Each action takes the state and the engine, and a parent for its dialogs."""

"""The side panel and the questions. Each module here declares one part of it to Dear ImGui."""

add_subdirectory(table)
add_subdirectory(model)
add_subdirectory(messages)

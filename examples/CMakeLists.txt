# A plug-in needs the headers and nothing else.
add_library(translate MODULE plugin/translate.c)
set_target_properties(translate PROPERTIES PREFIX "")
target_include_directories(translate PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
samebits_set_options(translate)

add_subdirectory(own_op)
samebits_set_options(row_max_test)

# ci/consumers builds and runs these as projects of their own. Here they get the warnings and the linter.
add_library(consumer_examples OBJECT cpp_consumer/select.cpp cpp_consumer/own_threads.cpp c_consumer/select.c)
samebits_set_options(consumer_examples)
target_link_libraries(consumer_examples PRIVATE samebits::kernels)

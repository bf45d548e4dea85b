cmake_minimum_required(VERSION 3.16)
project(alerts LANGUAGES C)

find_package(thalweg REQUIRED)

add_executable(alerts alerts.c)
target_link_libraries(alerts PRIVATE thalweg::thalweg)

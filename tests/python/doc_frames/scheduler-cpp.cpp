/* What the fragments of docs/reference/scheduler-cpp.md take for granted: headers, and a pool. */
#include <leat/sched.hpp>

#include <cassert>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

int main() {
    leat::Pool pool;
#include "example.cpp"
}

/* Counts primes in a parallel loop, and has a second task put the count into words. */
#include <leat/sched.hpp>

#include <iostream>

static bool is_prime(int number) {
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

int main() try {
    leat::Pool pool;
    auto count_primes = [&] {
        return pool.parallel_reduce(2, 100000, 0,
                                    [](int number) { return is_prime(number) ? 1 : 0; });
    };
    auto describe = [](int count) { return std::to_string(count) + " primes are below 100000"; };

    std::cout << pool.submit(count_primes).then(describe).get() << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}

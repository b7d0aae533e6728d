// SPDX-License-Identifier: MIT
/* The tutorial's second program. It adds up a shop's orders, many times over. */
#include <cstdio>
#include <map>
#include <string>
#include <vector>

struct Order {
	std::string customer;
	std::vector<long> prices;
};

using Accounts = std::map<std::string, std::vector<Order> >;

static long revenue(const Accounts &accounts)
{
	long sum = 0;

	for (const auto &account : accounts)
		for (const auto &order : account.second)
			for (long price : order.prices)
				sum += price;
	return sum;
}

static unsigned long checksum(const Accounts &accounts)
{
	unsigned long hash = 0;

	for (const auto &account : accounts)
		for (const auto &entry : account.second)
			for (char letter : entry.customer)
				hash = hash * 31 + letter;
	return hash;
}

int main()
{
	unsigned long result = 0;
	Accounts accounts;

	for (long i = 0; i < 1000; i++) {
		std::string customer = "the customer with number " + std::to_string(i % 50);

		accounts[customer].push_back({ customer, std::vector<long>(20, i) });
	}
	for (int day = 0; day < 300; day++) {
		accounts.begin()->second[0].prices[0] = day;
		accounts.begin()->second[0].customer[0] = (char)day;
		result += revenue(accounts) + checksum(accounts);
	}
	std::printf("%lu\n", result);
}

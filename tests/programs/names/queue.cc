#include "nap.h"

namespace shop
{
template <typename Item> struct Queue {
	__attribute__((always_inline)) void pause(Item ms) const
	{
		inner_nap(ms);
	}
	__attribute__((noinline)) void pop(Item ms, const char *) const
	{
		pause(ms);
	}
};
} // namespace shop

int main()
{
	shop::Queue<int>().pop(100, "");
}

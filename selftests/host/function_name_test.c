// SPDX-License-Identifier: GPL-2.0
/* Which functions a NAME stands for, when selecting from a trace and when recording. */
#include "decode/base/function_name.h"

#define SELECTING (NAME_WILDCARDS | NAME_PARAMETERS | NAME_COPIES)
#define RECORDING (NAME_COPIES | NAME_MANGLED)

static void test_matches(void)
{
	static const struct {
		const char *wanted, *name;
		unsigned int rules;
		bool matches;
	} cases[] = {
		{ "main", "main", SELECTING, true },
		{ "mai", "main", SELECTING, false },
		{ "main2", "main", RECORDING, false },
		{ "m?i*", "main", SELECTING, true },
		{ "m?i*", "main", RECORDING, false },
		{ "a?b",
		  "a\xff"
		  "b",
		  SELECTING, true },
		{ "cave::descend", "cave::descend(int) const", SELECTING, true },
		{ "cave::descend(int)", "cave::descend(long)", SELECTING, false },
		{ "(anonymous namespace)::f", "(anonymous namespace)::f(int)", SELECTING, true },
		{ "f", "f(int) [clone .isra.0]", SELECTING, true },
		{ "f", "f(int) [clone .cold]", SELECTING, false },
		{ "f", "f.isra.0", SELECTING, true },
		{ "f", "f.isra.0.cold", SELECTING, false },
		{ "f*", "f.cold", SELECTING, true },
		{ "f", "f@plt", SELECTING, false },
		{ "f", "f@@VERSION_2", RECORDING, true },
		{ "f", "f.constprop.1", RECORDING, true },
		{ "f", "f.cold", RECORDING, false },
		{ "f<int>", "_Z1fIiET_S0_", RECORDING, true },
		{ "A::operator*", "_ZN1AdeEv", RECORDING, true },
		{ "A::operator*", "_ZN1AppEv", RECORDING, false },
		{ "f", "_ZZ1fiENKUlvE_clEv", RECORDING, false }, /* a lambda inside f(int) */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		if (function_name_matches(cases[i].wanted, cases[i].name, cases[i].rules) !=
		    cases[i].matches)
			g_test_fail_printf("case %zu: %s", i, cases[i].wanted);
}

static void test_short_names(void)
{
	static const char *const names[][2] = {
		{ "plain.isra.0", "plain.isra.0" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
		{ "_Z3maxIiET_S0_S0_", "max" },
		{ "_ZN12_GLOBAL__N_14workEv.cold", "(anonymous namespace)::work.cold" },
		{ "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<" },
		{ "_ZNK1AIiEptEv", "A::operator->" },
		{ "_ZNK1AIiEltERKS0_", "A::operator<" },
		{ "_ZZNK1A1fEiENKUlcE_clEc", "A::f::{lambda#1}::operator()" },
		{ "_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
		  "<alloc::vec::Vec as core::ops::drop::Drop>::drop" },
		{ "_RINvNtCs1234_4core3mem4swapjECs5678_4demo", "core::mem::swap" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *name = short_name_of(names[i][0]);

		g_assert_cmpstr(name, ==, names[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/function-name/matches", test_matches);
	g_test_add_func("/function-name/short", test_short_names);
	return g_test_run();
}

// The switch in front of every mutant. `matters` says that the mutant would change a value now.
package gw_mutant_pkg;
  import "DPI-C" pure function bit gw_mutant_is_on(input int number, input bit matters);
endpackage

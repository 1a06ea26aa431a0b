`define BASE 40

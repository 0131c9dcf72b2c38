-- Three tests in one simulation, which the second one stops.
-- vunit: run_all_in_same_sim
library vunit_lib;
context vunit_lib.vunit_context;

entity tb_together is
  generic (runner_cfg : string);
end entity;

architecture bench of tb_together is
begin
  process
  begin
    test_runner_setup(runner, runner_cfg);
    while test_suite loop
      wait for 10 ns;
      if run("first") then
        check_equal(1, 1);
      elsif run("second") then
        check_equal(3, 4, "level");
      elsif run("third") then
        check_equal(5, 5);
      end if;
    end loop;
    test_runner_cleanup(runner);
  end process;
end architecture;

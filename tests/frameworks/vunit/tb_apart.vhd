-- One test for each way that a test can end, each in a simulation of its own.
library vunit_lib;
context vunit_lib.vunit_context;

entity tb_apart is
  generic (runner_cfg : string);
end entity;

architecture bench of tb_apart is
begin
  process
  begin
    test_runner_setup(runner, runner_cfg);
    while test_suite loop
      if run("counts up") then
        wait for 10 ns;
      elsif run("wrong_count") then
        wait for 10 ns;
        check_equal(1, 2, "count");
      elsif run("hangs") then
        wait;
      elsif run("leaves_early") then
        std.env.finish;
      end if;
    end loop;
    test_runner_cleanup(runner);
  end process;
  test_runner_watchdog(runner, 1 us);
end architecture;
